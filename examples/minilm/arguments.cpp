#include "arguments.h"

#include <CLI/CLI.hpp>
#include <utility>

#include "common/precision_option.h"
#include "common/utf8.h"
#include "output_path.h"
#include "text_file.h"

namespace minilm {
namespace {

std::vector<std::string> sample_sentences() {
  return {
      "A man is playing a guitar on stage.",       "A musician performs at a concert.",
      "The café serves crème brûlée on Sundays.",  "You can order dessert at that restaurant.",
      "The compiler fuses loops into one kernel.",
  };
}

/// Sentences are the leftover arguments, because a CLI11 positional would read "[a, b]" as a list of two.
std::vector<std::string> take_sentences(const CLI::App& app) {
  std::vector<std::string> sentences;
  bool after_dashes = false;
  for (const std::string& argument : app.remaining()) {
    if (argument == "--" && !std::exchange(after_dashes, true)) continue;
    if (argument.starts_with('-') && !after_dashes) {
      throw CLI::ValidationError(argument, "unknown option. If it is a sentence, put -- before it.");
    }
    sentences.push_back(argument);
    if (!common::decode_utf8(argument)) {
      throw CLI::ValidationError("sentence " + std::to_string(sentences.size()) + " is not valid UTF-8");
    }
  }
  return sentences;
}

}  // namespace

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  Arguments args;
  std::filesystem::path file;
  CLI::App app("Embeds sentences with all-MiniLM-L6-v2, through wick and eagerly, and compares the two.", "minilm");
  app.allow_extras()->usage("Usage: minilm --model DIR [OPTIONS] [--] [SENTENCE...]");
  app.footer("With no sentences and no file, it embeds a few samples.");
  app.add_option("-m,--model", args.model, "Folder that scripts/fetch_model.py filled")
      ->required()
      ->check(CLI::ExistingDirectory);
  const CLI::Option* const from_file = app.add_option("-f,--file", file, "Text file with one sentence on each line");
  app.add_option("--json", args.json, "Write each sentence's text, token ids and embedding to this file");
  app.add_option("-t,--threads", args.threads, "Threads (default: LibTorch's choice)")->check(CLI::Range(1, 1024));
  app.add_option("-b,--batch-size", args.batch_size, "Sentences in one call")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  app.add_option("-r,--runs", args.runs, "Timed calls of each kind; 0 skips the timing")
      ->check(CLI::Range(0, 1'000'000))
      ->capture_default_str();
  common::add_precision_option(app, args.precision);
  try {
    app.parse(argc, argv);
    args.sentences = take_sentences(app);
    if (from_file->count() > 0 && !args.sentences.empty())
      throw CLI::ValidationError("give sentences or --file, not both");
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  check_output_path(args.json, file, args.model);
  if (from_file->count() > 0) args.sentences = read_sentences(file);
  if (args.sentences.empty()) args.sentences = sample_sentences();
  return args;
}

}  // namespace minilm
