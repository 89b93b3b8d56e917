// Continues a text with distilgpt2. The model knows nothing of wick: one line in run() compiles it.
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "arguments.h"
#include "common/program.h"
#include "common/timing.h"
#include "model.h"

namespace gpt2 {
namespace {

using common::Decoder;
using common::Tokenizer;
using common::Tokens;

Tokens read_prompt(const Arguments& args, const Tokenizer& tokenizer, const Config& config) {
  Tokens prompt = tokenizer.encode(args.prompt);
  if (prompt.empty()) prompt = {config.eos_token_id};  // It also starts a text.
  if (std::ssize(prompt) + args.tokens - 1 > config.n_positions) {
    throw std::invalid_argument(c10::str("the prompt has ", prompt.size(), " tokens and --tokens asks for ",
                                         args.tokens, " more, but the model has ", config.n_positions, " positions"));
  }
  return prompt;
}

/// What the steps showed.
struct Record {
  common::Timings eager;
  common::Timings wick;
  int last_compiling_step = 0;
};

void print_summary(const Record& record, const wick::Stats& stats) {
  std::cout << "\n\nMedian of " << record.wick.count() << " steps (threads " << at::get_num_threads()
            << "), each with eager's token\n";
  common::print_medians(std::cout, record.eager, record.wick);
  std::cout << "Graph breaks: " << stats.graph_breaks << ", fallbacks: " << stats.fallback_ops
            << ", reference runs: " << stats.reference_runs << '\n'
            << "Compiles: " << stats.compiles << ", in " << std::fixed << std::setprecision(1)
            << common::Milliseconds(stats.compile_time).count() << " ms, the last at step "
            << record.last_compiling_step << '\n';
}

void run(const Arguments& args) {
  if (args.threads > 0) at::set_num_threads(args.threads);
  const Config config = read_config(args.model);
  const Tokenizer tokenizer(args.model, {.vocab_size = config.vocab_size, .separator = config.eos_token_id});
  const Tokens prompt = read_prompt(args, tokenizer, config);
  const GPT2 model = load_model(args.model, config);
  const auto print = [&](int64_t token) {
    std::cout << (args.prints_ids ? std::to_string(token) + ' ' : tokenizer.bytes_of(token)) << std::flush;
  };

  const c10::InferenceMode inference;
  const auto fast = wick::compile(model, {.name = "gpt2", .freeze_weights = true});

  // The two alternate, so that a change in the machine's load or clock affects both alike.
  Decoder compiled(fast, prompt);
  Decoder eager(model, prompt);
  Record record;
  std::ranges::for_each(prompt, print);
  for (int step = 1; step <= args.tokens; ++step) {
    const int64_t compiles = fast.stats().compiles;
    const int64_t token = record.wick.time([&] { return compiled.step(); });
    if (fast.stats().compiles > compiles) record.last_compiling_step = step;
    if (const int64_t expected = record.eager.time([&] { return eager.step(); }); token != expected) {
      throw std::runtime_error(c10::str("at step ", step, " wick chose token ", token, ", and eager ", expected));
    }
    print(token);
    if (token == config.eos_token_id) break;
  }
  print_summary(record, fast.stats());
}

}  // namespace
}  // namespace gpt2

int main(int argc, char** argv) { return common::run_program("gpt2", gpt2::parse_arguments, gpt2::run, argc, argv); }
