// Embeds sentences with all-MiniLM-L6-v2. The model knows nothing of wick: one line in run() compiles it.
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <span>
#include <vector>

#include "arguments.h"
#include "common/file.h"
#include "common/program.h"
#include "common/timing.h"
#include "export.h"
#include "model.h"
#include "similarity.h"
#include "tokenizer.h"

namespace minilm {
namespace {

using Fast = wick::Compiled<MiniLM>;

constexpr int kWarmUpCalls = 3;

std::vector<Tokens> tokenize(const Arguments& args, const Config& config) {
  const Tokenizer tokenizer(args.model, config);
  std::vector<Tokens> tokens;
  tokens.reserve(args.sentences.size());
  for (const std::string& sentence : args.sentences) tokens.push_back(tokenizer.encode(sentence));
  const auto full = std::ranges::count(tokens, config.max_seq_length, [](const Tokens& t) { return std::ssize(t); });
  if (full > 0) {
    std::cerr << "minilm: " << full << " of " << tokens.size() << " sentences reach the model's limit of "
              << config.max_seq_length << " tokens. Text beyond it is ignored.\n";
  }
  return tokens;
}

Batch batch_at(std::span<const Tokens> tokens, size_t start, int batch_size) {
  return make_batch(tokens.subspan(start, std::min(static_cast<size_t>(batch_size), tokens.size() - start)));
}

struct Embedded {
  torch::Tensor vectors;     ///< From wick, a row for each sentence.
  torch::Tensor difference;  ///< The largest from eager's. Unlike std::max, a tensor's maximum keeps a NaN.
};

Embedded embed(MiniLM& model, const Fast& fast, std::span<const Tokens> tokens, int64_t width, int batch_size) {
  Embedded result{.vectors = torch::empty({std::ssize(tokens), width}), .difference = torch::zeros({})};
  for (size_t start = 0; start < tokens.size(); start += static_cast<size_t>(batch_size)) {
    const Batch batch = batch_at(tokens, start, batch_size);
    const torch::Tensor vectors = fast(batch.ids, batch.mask);
    result.vectors.narrow(0, static_cast<int64_t>(start), vectors.size(0)).copy_(vectors);
    result.difference = result.difference.maximum((vectors - model(batch.ids, batch.mask)).abs().max());
  }
  return result;
}

/// The calls alternate, so that a change in the machine's load or clock affects both alike.
void print_timings(MiniLM& model, const Fast& fast, const Batch& batch, int runs) {
  const auto call_eager = [&] { return model(batch.ids, batch.mask); };
  const auto call_wick = [&] { return fast(batch.ids, batch.mask); };
  for (int i = 0; i < kWarmUpCalls; ++i) {
    call_eager();
    call_wick();
  }
  common::Timings eager;
  common::Timings wick;
  for (int i = 0; i < runs; ++i) {
    eager.time(call_eager);
    wick.time(call_wick);
  }
  std::cout << "\nMedian of " << runs << " warm calls (batch " << batch.ids.size(0) << ", " << batch.ids.size(1)
            << " tokens, threads " << at::get_num_threads() << ")\n";
  common::print_medians(std::cout, eager, wick);
}

void print_summary(float difference, const wick::Stats& stats) {
  const double graphs_per_call =
      static_cast<double>(stats.graph_runs) / static_cast<double>(std::max<int64_t>(stats.calls, 1));
  std::cout << std::defaultfloat << std::setprecision(3) << "\nLargest difference from eager: " << difference << '\n'
            << "Graphs per call: " << graphs_per_call << ", graph breaks: " << stats.graph_breaks
            << ", fallbacks: " << stats.fallback_ops << ", reference runs: " << stats.reference_runs << '\n'
            << "Compiles: " << stats.compiles << ", in " << std::fixed << std::setprecision(1)
            << common::Milliseconds(stats.compile_time).count() << " ms\n";
}

void run(const Arguments& args) {
  if (args.threads > 0) at::set_num_threads(args.threads);
  const Config config = read_config(args.model);
  const std::vector<Tokens> tokens = tokenize(args, config);
  MiniLM model = load_model(args.model, config);
  // Opened now, so that a wrong path fails before the long part.
  std::ofstream json = args.json.empty() ? std::ofstream() : common::open_output(args.json);

  const c10::InferenceMode inference;
  const auto fast = wick::compile(
      model,
      {.name = "minilm", .freeze_weights = args.precision != wick::Precision::Exact, .precision = args.precision});

  const auto [vectors, difference] = embed(model, fast, tokens, config.hidden_size, args.batch_size);
  if (json.is_open()) {
    write_json(json, args.sentences, tokens, {vectors.const_data_ptr<float>(), static_cast<size_t>(vectors.numel())});
    if (!json.flush()) throw common::FileError(args.json, "cannot write all of the embeddings");
  }
  print_similarities(std::cout, args.sentences, vectors);
  if (args.runs > 0) print_timings(model, fast, batch_at(tokens, 0, args.batch_size), args.runs);
  print_summary(difference.item<float>(), fast.stats());
}

}  // namespace
}  // namespace minilm

int main(int argc, char** argv) {
  return common::run_program("minilm", minilm::parse_arguments, minilm::run, argc, argv);
}
