#include "arguments.h"

#include <CLI/CLI.hpp>

#include "common/precision_option.h"

namespace llama {

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  Arguments args;
  CLI::App app("Answers a message with SmolLM2, through wick.", "llama");
  app.add_option("prompt", args.prompt, "The message. Put -- before one that starts with a dash")
      ->capture_default_str();
  app.add_option("-m,--model", args.model, "Folder that scripts/fetch_model.py filled")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_flag("--raw", args.is_raw, "Continue the prompt as a text, instead of answering it");
  app.add_option("-n,--tokens", args.tokens, "The most tokens to add")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  app.add_option("-t,--threads", args.threads, "Threads (default: LibTorch's choice)")->check(CLI::Range(1, 1024));
  app.add_option("--temperature", args.temperature, "0 always takes the likeliest token")->capture_default_str();
  app.add_option("--top-k", args.top_k, "Draw among so many tokens")->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--seed", args.seed, "For the draws")->capture_default_str();
  app.add_option("--dtype", args.dtype, "Of the model's weights and activations")
      ->check(CLI::IsMember({"f32", "bf16", "f16"}))
      ->capture_default_str();
  CLI::Option* precision = common::add_precision_option(app, args.precision);
  app.add_flag("--eager", args.eager, "Run the model without wick, for comparison")->excludes(precision);
  try {
    app.parse(argc, argv);
    if (!(args.temperature >= 0)) throw CLI::ValidationError("--temperature", "it must be 0 or more");
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return args;
}

}  // namespace llama
