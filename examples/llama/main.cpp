// Generates text with SmolLM2. The model knows nothing of wick: one line in run() compiles it.
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "arguments.h"
#include "common/program.h"
#include "common/timing.h"
#include "model.h"
#include "sampler.h"

namespace llama {
namespace {

using common::Tokenizer;
using common::Tokens;

/// In the form of a chat that the model was trained on. Only this function adds special tokens.
Tokens as_message(const Tokenizer& tokenizer, const std::string& text) {
  const int64_t start = tokenizer.token_of("<|im_start|>");
  const int64_t end = tokenizer.token_of("<|im_end|>");
  Tokens all;
  for (const Tokens& part : {Tokens{start}, tokenizer.encode("user\n" + text), Tokens{end}, tokenizer.encode("\n"),
                             Tokens{start}, tokenizer.encode("assistant\n")}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Tokens read_prompt(const Arguments& args, const Tokenizer& tokenizer, const Config& config) {
  Tokens prompt = args.is_raw ? tokenizer.encode(args.prompt) : as_message(tokenizer, args.prompt);
  if (prompt.empty()) throw std::invalid_argument("--raw needs a text to continue");
  if (std::ssize(prompt) + args.tokens - 1 > config.max_position_embeddings) {
    throw std::invalid_argument(c10::str("the prompt has ", prompt.size(), " tokens and --tokens asks for ",
                                         args.tokens, " more, but the model has ", config.max_position_embeddings,
                                         " positions"));
  }
  return prompt;
}

void generate(auto decoder, const Arguments& args, const Tokenizer& tokenizer, const Config& config) {
  Sampler sample(args.temperature, args.top_k, args.seed);
  common::Timings timings;
  if (args.is_raw) std::cout << args.prompt;
  for (int step = 0; step < args.tokens; ++step) {
    const int64_t token = decoder.append(sample(timings.time([&] { return decoder.predict(); })));
    if (token == config.eos_token_id) break;
    std::cout << tokenizer.bytes_of(token) << std::flush;
  }
  std::cout << "\n\nMedian of " << timings.count() << " steps (threads " << at::get_num_threads() << "): " << std::fixed
            << std::setprecision(2) << timings.median().count() << " ms\n";
}

void run(const Arguments& args) {
  if (args.threads > 0) at::set_num_threads(args.threads);
  const Config config = read_config(args.model);
  const Tokenizer tokenizer(args.model, {.vocab_size = config.vocab_size, .splits_digits = true});
  const Tokens prompt = read_prompt(args, tokenizer, config);
  Llama model = load_model(args.model, config, std::ssize(prompt) + args.tokens);
  if (args.dtype != "f32") model->to(args.dtype == "bf16" ? at::kBFloat16 : at::kHalf);

  const c10::InferenceMode inference;
  if (args.eager) return generate(common::Decoder(model, prompt), args, tokenizer, config);
  const auto fast = wick::compile(model, {.name = "llama", .freeze_weights = true, .precision = args.precision});
  generate(common::Decoder(fast, prompt), args, tokenizer, config);
  std::cout << fast.stats() << '\n';
}

}  // namespace
}  // namespace llama

int main(int argc, char** argv) { return common::run_program("llama", llama::parse_arguments, llama::run, argc, argv); }
