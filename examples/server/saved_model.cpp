// All that the prediction service does with wick is here. No request waits for a compile, so nothing is warmed up.
#include "saved_model.h"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import.h>
#include <wick/wick.h>

namespace server {
namespace {

wick::Options options_for(const Arguments& args) {
  return {.name = args.model.filename(), .freeze_weights = true, .precision = args.precision, .background = true};
}

wick::Keywords keywords_of(const Call& call) {
  wick::Keywords keywords;
  for (size_t which = 0; which < call.names.size(); ++which) keywords[call.names[which]] = call.values[which];
  return keywords;
}

class ExportedModel final : public SavedModel {
 public:
  explicit ExportedModel(const Arguments& args)
      : model_(wick::load(args.model, options_for(args))), is_eager_(args.eager) {
    inputs = model_.inputs();
    outputs = model_.outputs();
    std::optional<std::string> rows;
    for (const auto* declarations : {&inputs, &outputs}) {
      for (const wick::Declaration& declared : *declarations) {
        if (declared.kind != wick::Declaration::Kind::Tensor) continue;
        const wick::Dimension first = declared.shape.empty() ? wick::Dimension() : declared.shape[0];
        if (!rows) rows = first.formula;
        most_rows = first.formula.empty() || first.formula != rows ? 0 : std::min(most_rows, first.max);
      }
    }
  }

  [[nodiscard]] c10::IValue run(const Call& call) const override {
    return is_eager_ ? model_.eager(keywords_of(call)) : model_(keywords_of(call));
  }
  [[nodiscard]] std::optional<wick::Stats> stats() const override {
    return is_eager_ ? std::nullopt : std::optional(model_.stats());
  }

 private:
  wick::Compiled<wick::ExportedProgram> model_;
  bool is_eager_;
};

class ScriptModel final : public SavedModel {
 public:
  explicit ScriptModel(const Arguments& args)
      : module_(torch::jit::load(args.model.string(), c10::Device(c10::kCPU))),
        forward_(module_.get_method("forward")) {
    if (module_.hasattr("training")) module_.eval();  // A frozen module has none.
    if (!args.eager) fast_ = wick::compile(module_, options_for(args));
    for (const c10::Argument& argument : c10::ArrayRef(forward_.function().getSchema().arguments()).slice(1)) {
      const bool is_tensor = c10::TensorType::get()->isSubtypeOf(*argument.type());
      const bool is_real = !is_tensor && c10::FloatType::get()->isSubtypeOf(*argument.type());
      inputs.push_back({argument.name(), is_tensor ? wick::Declaration::Kind::Tensor : wick::Declaration::Kind::Number,
                        is_real ? at::kDouble : c10::ScalarType::Undefined});
    }
  }

  [[nodiscard]] c10::IValue run(const Call& call) const override {
    if (!fast_) return forward_({}, keywords_of(call));
    std::vector<c10::IValue> arguments{module_._ivalue()};
    forward_.function().getSchema().checkAndNormalizeInputs(arguments, keywords_of(call));
    arguments.erase(arguments.begin());
    return (*fast_)(arguments);
  }
  [[nodiscard]] std::optional<wick::Stats> stats() const override {
    return fast_ ? std::optional(fast_->stats()) : std::nullopt;
  }

 private:
  torch::jit::Module module_;
  torch::jit::Method forward_;
  std::optional<wick::Compiled<torch::jit::Module>> fast_;
};

bool is_torchscript(const std::filesystem::path& file) {
  try {
    return caffe2::serialize::PyTorchStreamReader(file.string()).hasRecord("constants.pkl");
  } catch (const c10::Error&) {  // wick::load will say what it is.
    return false;
  }
}

}  // namespace

std::unique_ptr<SavedModel> SavedModel::open(const Arguments& args) {
  if (is_torchscript(args.model)) return std::make_unique<ScriptModel>(args);
  return std::make_unique<ExportedModel>(args);
}

}  // namespace server
