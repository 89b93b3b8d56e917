#include "prediction_service.h"

#include <absl/strings/ascii.h>

#include "batcher.h"
#include "protocol.h"
#include "request_limits.h"

namespace server {
namespace {

/// LibTorch adds its own stack, and TorchScript begins with the model's source.
std::string cause_of(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  const std::string_view text =
      absl::StripAsciiWhitespace(own != nullptr ? own->what_without_backtrace() : error.what());
  return std::string(own != nullptr ? text : text.substr(text.rfind('\n') + 1));
}

class PredictionService final : public Service {
 public:
  explicit PredictionService(const Arguments& args)
      : Service({"/v1/predict", kMostTensorBodyBytes, "prediction", "rows"}),
        model_(SavedModel::open(args)),
        batcher_(args, *model_) {}

  [[nodiscard]] Answer answer(std::string_view body) const override {
    const c10::InferenceMode inference;
    const Call call = parse_call(body, model_->inputs);
    return {outputs_json(run(call)), static_cast<size_t>(rows_of(call))};
  }
  [[nodiscard]] std::optional<std::string> description() const override {
    return description_json(model_->inputs, model_->outputs);
  }
  [[nodiscard]] std::optional<wick::Stats> stats() const override { return model_->stats(); }

 private:
  [[nodiscard]] Outputs run(const Call& call) const {
    try {
      return batcher_.run(call);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {  // Only the model knows which sizes and indices it takes.
      throw BadRequest("The model refused the inputs: " + cause_of(error), "inputs");
    }
  }

  std::unique_ptr<SavedModel> model_;
  mutable Batcher batcher_;
};

}  // namespace

std::unique_ptr<Service> make_prediction_service(const Arguments& args) {
  return std::make_unique<PredictionService>(args);
}

}  // namespace server
