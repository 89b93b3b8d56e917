// The side of the precision benchmark that runs in LibTorch: eager and wick on both published models, and the machine's
// limits. It reads a JSON request on each line, and answers on a line.
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <common/precision_names.h>
#include <llama/model.h>
#include <minilm/model.h>
#include <wick/wick.h>

#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "byte_peak.h"
#include "machine.h"
#include "roofline.h"

namespace wick::bench {
namespace {

using common::Cache;
using common::Tokens;
using nlohmann::json;

constexpr int64_t kPositions = 512;

/// "eager", or a precision.
template <class Model>
class Runners {
 public:
  explicit Runners(Model model) : model_(std::move(model)) {}

  /// Calls `body` with the model.
  at::Tensor run(const std::string& name, const auto& body) {
    const auto call = [&] { return body(model_); };
    return name == "eager" ? call() : compiled(name).run(call);
  }

  [[nodiscard]] int64_t parameter_bytes() const {
    int64_t bytes = 0;
    for (const at::Tensor& parameter : model_->parameters()) bytes += static_cast<int64_t>(parameter.nbytes());
    return bytes;
  }

  Compiled<Model>& compiled(const std::string& name) {
    if (!compiled_.contains(name)) {
      const Options options{.recompile_limit = 16, .freeze_weights = true, .precision = common::precisions().at(name)};
      compiled_.emplace(name, compile(model_, options));
    }
    return compiled_.at(name);
  }

 private:
  Model model_;
  std::map<std::string, Compiled<Model>> compiled_;
};

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

json save(const at::Tensor& values, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file.write(static_cast<const char*>(values.const_data_ptr()), static_cast<std::streamsize>(values.nbytes()));
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
  return values.sizes().vec();
}

class Worker {
 public:
  Worker(const std::filesystem::path& decoder, const std::filesystem::path& encoder)
      : words_(decoder, {.vocab_size = llama::read_config(decoder).vocab_size, .splits_digits = true}),
        pieces_(encoder, minilm::read_config(encoder)),
        decoders_(llama::load_model(decoder, llama::read_config(decoder), kPositions)),
        encoders_(minilm::load_model(encoder, minilm::read_config(encoder))) {}

  json answer(const json& request) {
    const c10::InferenceMode inference;
    const auto task = request.at("task").get<std::string>();
    if (task == "decoder_tokens") return words_.encode(request.at("text").get<std::string>());
    if (task == "encoder_tokens") return pieces_.encode(request.at("text").get<std::string>());
    if (task == "byte_peak") return multiply_bytes() / time_round(multiply_bytes, 0.1);
    if (task == "read") return traffic_limit(request.at("bytes"), 0, at::get_num_threads())(0.2);
    const auto name = request.at("name").get<std::string>();
    if (task == "decoder_bytes") return held_bytes(name);
    if (task == "generate") return generate(name, request.at("prompt"), request.at("more"));
    if (task == "logits") {
      Cache cache;
      const at::Tensor ids = at::tensor(request.at("ids").get<Tokens>());
      return save(decoders_.run(name, [&](auto& model) { return model->predict_each(ids, cache); }),
                  request.at("file"));
    }
    const minilm::Batch batch = minilm::make_batch(request.at("ids").get<std::vector<Tokens>>());
    const auto embed = [&] { return encoders_.run(name, [&](auto& model) { return model(batch.ids, batch.mask); }); };
    return task == "embed" ? save(embed(), request.at("file")) : json(time_round(embed, request.at("seconds")));
  }

 private:
  /// What wick holds after one token, which is little but the weights. The next calls compile again.
  int64_t held_bytes(const std::string& name) {
    if (name == "eager") return decoders_.parameter_bytes();
    decoders_.compiled(name).reset();
    generate(name, {0}, {});
    return decoders_.compiled(name).stats().memory_bytes;
  }

  /// The seconds for the prompt, and for all further tokens.
  json generate(const std::string& name, const Tokens& prompt, const Tokens& more) {
    Cache cache;
    const auto read = [&](const Tokens& tokens) {
      const at::Tensor ids = at::tensor(tokens);
      decoders_.run(name, [&](auto& model) { return model(ids, cache); });
    };
    const double prefill = seconds_of([&] { read(prompt); });
    return {prefill, seconds_of([&] {
              for (const int64_t token : more) read({token});
            })};
  }

  common::Tokenizer words_;
  minilm::Tokenizer pieces_;
  Runners<llama::Llama> decoders_;
  Runners<minilm::MiniLM> encoders_;
};

}  // namespace
}  // namespace wick::bench

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: wick_precision_worker DECODER_FOLDER ENCODER_FOLDER THREADS");
  wick::bench::prepare_machine(std::stoi(argv[3]));
  wick::bench::Worker worker(argv[1], argv[2]);
  for (std::string line; std::getline(std::cin, line);)
    std::cout << worker.answer(nlohmann::json::parse(line)) << '\n' << std::flush;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "wick_precision_worker: " << error.what() << '\n';
  return 1;
}
