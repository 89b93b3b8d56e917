// Continues a text with distilgpt2. The model knows nothing of wick: one line in run() compiles it.
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "arguments.h"
#include "decoder.h"

namespace gpt2 {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

Tokens read_prompt(const Arguments& args, const Tokenizer& tokenizer, const Config& config) {
  Tokens prompt = tokenizer.encode(args.prompt);
  if (prompt.empty()) prompt = {config.eos_token_id};  // It also starts a text.
  if (std::ssize(prompt) + args.tokens - 1 > config.n_positions) {
    throw std::invalid_argument(c10::str("the prompt has ", prompt.size(), " tokens and --tokens asks for ",
                                         args.tokens, " more, but the model has ", config.n_positions, " positions"));
  }
  return prompt;
}

template <class Model>
int64_t timed_step(Decoder<Model>& decoder, std::vector<double>& times) {
  const auto start = std::chrono::steady_clock::now();
  const int64_t token = decoder.step();
  times.push_back(Milliseconds(std::chrono::steady_clock::now() - start).count());
  return token;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// What the steps showed.
struct Record {
  std::vector<double> eager_times;
  std::vector<double> wick_times;
  int last_compiling_step = 0;
};

void print_summary(const Record& record, const wick::Stats& stats) {
  const double eager = median(record.eager_times);
  const double wick = median(record.wick_times);
  std::cout << "\n\nMedian of " << record.wick_times.size() << " steps (threads " << at::get_num_threads()
            << "), each with eager's token\n"
            << std::fixed << std::setprecision(2) << "  eager " << std::setw(9) << eager << " ms\n"
            << "  wick  " << std::setw(9) << wick << " ms  " << eager / wick << "x\n"
            << "Graph breaks: " << stats.graph_breaks << ", fallbacks: " << stats.fallback_ops
            << ", reference runs: " << stats.reference_runs << '\n'
            << "Compiles: " << stats.compiles << ", in " << std::setprecision(1)
            << Milliseconds(stats.compile_time).count() << " ms, the last at step " << record.last_compiling_step
            << '\n';
}

void run(const Arguments& args) {
  if (args.threads > 0) at::set_num_threads(args.threads);
  const Config config = read_config(args.model);
  const Tokenizer tokenizer(args.model, config);
  const Tokens prompt = read_prompt(args, tokenizer, config);
  const GPT2 model = load_model(args.model, config);
  const auto print = [&](int64_t token) {
    std::cout << (args.prints_ids ? std::to_string(token) + ' ' : tokenizer.bytes_of(token)) << std::flush;
  };

  const c10::InferenceMode inference;
  const auto fast = wick::compile(model, {.name = "gpt2", .freeze_weights = true});

  // The two alternate, so that a change in the machine's load or clock affects both alike.
  Decoder compiled(fast, config, prompt);
  Decoder eager(model, config, prompt);
  Record record;
  std::ranges::for_each(prompt, print);
  for (int step = 1; step <= args.tokens; ++step) {
    const int64_t compiles = fast.stats().compiles;
    const int64_t token = timed_step(compiled, record.wick_times);
    if (fast.stats().compiles > compiles) record.last_compiling_step = step;
    if (const int64_t expected = timed_step(eager, record.eager_times); token != expected) {
      throw std::runtime_error(c10::str("at step ", step, " wick chose token ", token, ", and eager ", expected));
    }
    print(token);
    if (token == config.eos_token_id) break;
  }
  print_summary(record, fast.stats());
}

}  // namespace
}  // namespace gpt2

int main(int argc, char** argv) {
  try {
    const auto parsed = gpt2::parse_arguments(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    gpt2::run(std::get<gpt2::Arguments>(parsed));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gpt2: " << error.what() << '\n';
    return 1;
  }
}
