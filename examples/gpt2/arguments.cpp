#include "arguments.h"

#include <CLI/CLI.hpp>

namespace gpt2 {

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  Arguments args;
  CLI::App app("Continues a text with GPT-2, through wick and eagerly, and compares the two.", "gpt2");
  app.add_option("prompt", args.prompt, "The text to continue. Put -- before one that starts with a dash")
      ->capture_default_str();
  app.add_option("-m,--model", args.model, "Folder that scripts/fetch_model.py filled")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("-n,--tokens", args.tokens, "The most tokens to add")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  app.add_option("-t,--threads", args.threads, "Threads (default: LibTorch's choice)")->check(CLI::Range(1, 1024));
  app.add_flag("--ids", args.prints_ids, "Print token ids in place of text");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return args;
}

}  // namespace gpt2
