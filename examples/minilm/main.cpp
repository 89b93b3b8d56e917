// Embeds sentences with all-MiniLM-L6-v2. The model knows nothing of wick: one line in run() compiles it.
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <span>
#include <variant>
#include <vector>

#include "arguments.h"
#include "common/file.h"
#include "export.h"
#include "model.h"
#include "similarity.h"
#include "tokenizer.h"

namespace minilm {
namespace {

using Fast = wick::Compiled<MiniLM>;
using Milliseconds = std::chrono::duration<double, std::milli>;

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

template <class Model>
double time_call(Model& model, const Batch& batch) {
  const auto start = std::chrono::steady_clock::now();
  model(batch.ids, batch.mask);
  return Milliseconds(std::chrono::steady_clock::now() - start).count();
}

double warm_median(std::vector<double> times) {
  times.erase(times.begin(), times.begin() + kWarmUpCalls);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// The calls alternate, so that a change in the machine's load or clock affects both alike.
void print_timings(MiniLM& model, const Fast& fast, const Batch& batch, int runs) {
  std::vector<double> eager_times;
  std::vector<double> wick_times;
  for (int i = 0; i < kWarmUpCalls + runs; ++i) {
    eager_times.push_back(time_call(model, batch));
    wick_times.push_back(time_call(fast, batch));
  }
  const double eager = warm_median(eager_times);
  const double wick = warm_median(wick_times);
  std::cout << "\nMedian of " << runs << " warm calls (batch " << batch.ids.size(0) << ", " << batch.ids.size(1)
            << " tokens, threads " << at::get_num_threads() << ")\n"
            << std::fixed << std::setprecision(2) << "  eager " << std::setw(9) << eager << " ms\n"
            << "  wick  " << std::setw(9) << wick << " ms  " << eager / wick << "x\n";
}

void print_summary(float difference, const wick::Stats& stats) {
  const double graphs_per_call =
      static_cast<double>(stats.graph_runs) / static_cast<double>(std::max<int64_t>(stats.calls, 1));
  std::cout << std::defaultfloat << std::setprecision(3) << "\nLargest difference from eager: " << difference << '\n'
            << "Graphs per call: " << graphs_per_call << ", graph breaks: " << stats.graph_breaks
            << ", fallbacks: " << stats.fallback_ops << ", reference runs: " << stats.reference_runs << '\n'
            << "Compiles: " << stats.compiles << ", in " << std::fixed << std::setprecision(1)
            << Milliseconds(stats.compile_time).count() << " ms\n";
}

void run(const Arguments& args) {
  if (args.threads > 0) at::set_num_threads(args.threads);
  const Config config = read_config(args.model);
  const std::vector<Tokens> tokens = tokenize(args, config);
  MiniLM model = load_model(args.model, config);
  // Opened now, so that a wrong path fails before the long part.
  std::ofstream json = args.json.empty() ? std::ofstream() : common::open_output(args.json);

  const c10::InferenceMode inference;
  const auto fast = wick::compile(model, {.name = "minilm"});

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
  try {
    const auto parsed = minilm::parse_arguments(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    minilm::run(std::get<minilm::Arguments>(parsed));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "minilm: " << error.what() << '\n';
    return 1;
  }
}
