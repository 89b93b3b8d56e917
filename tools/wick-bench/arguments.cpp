#include "arguments.h"

#include <CLI/CLI.hpp>
#include <map>

#include "error.h"
#include "files.h"

namespace wick_bench {
namespace {

constexpr const char* kFooter = R"(Inputs, one for each argument of the method, in order. A .pt2 file needs none:
  'f32[1,3,224,224]'        A tensor. Reals are normally distributed; integers are 0 or 1.
                            Dtypes: f32 f64 f16 bf16 i64 i32 i16 i8 u8 bool
  'f32[1..8,80]'            A size that varies between calls.
  'f32[1,3,64..640:32,64]'  One that varies in steps of 32.
  'i64[b=1..8,n=16..128]'   Named sizes, which a later input can share: 'i64[b,n]'
  'i64[4,32]=0..30521'      Values drawn evenly from a range, ends included, or one value: =1
  @inputs.pt                A tensor or a tuple of arguments, from torch.save.
  3  0.5  true  none        An int, a float, a bool or None.

Examples:
  wick-bench model.pt2
  wick-bench bert.pt --freeze --input 'i64[b=1..8,n=16..128]=0..30521' --input 'i64[b,n]=1'

Exit status: 0 if wick's results match eager's, 1 if they differ, 2 if nothing could be compared.)";

std::map<std::string, wick::Precision> precisions() {
  using enum wick::Precision;
  return {{"exact", Exact}, {"bf16", BFloat16}, {"int8", Int8}, {"int4", Int4}};
}

void add_options(CLI::App& app, Arguments& args) {
  app.add_option("model", args.model, "A file from torch.export.save or torch.jit.save")->required()->type_name("FILE");
  app.add_option("-i,--input", args.inputs, "One argument of the method: see below")
      ->allow_extra_args(false)
      ->type_name("INPUT");
  app.add_option("-m,--method", args.method, "The method to call")->type_name("NAME")->capture_default_str();
  app.add_flag("--freeze", args.freeze, "Let wick repack and fold the weights, as a server would");
  app.add_option("--precision", args.precision, "exact, bf16, int8 or int4. The last three imply --freeze")
      ->check(CLI::IsMember(precisions()).description(""))
      ->type_name("NAME");
  const auto add_count = [&](const char* name, int& count, int most, const char* help) {
    return app.add_option(name, count, help)->check(CLI::Range(1, most).description(""))->type_name("N");
  };
  add_count("-t,--threads", args.threads, 1024, "Threads for eager and for wick (default: LibTorch's choice)");
  add_count("-r,--runs", args.runs, 10'000'000, "Timed calls of each")->capture_default_str();
  add_count("--samples", args.samples, 10'000, "Sets of inputs to draw")->capture_default_str();
  app.add_option("--seed", args.seed, "For the sizes and values drawn")->type_name("N")->capture_default_str();
  app.add_option("--tolerance", args.tolerance, "Relative to a result's largest value (f32: 1e-4)")->type_name("X");
  app.add_flag("--json", args.json, "Print JSON instead of text");
  app.add_option("--html", args.html, "Write a page of graphs, kernel times and assembly")->type_name("FILE");
  app.set_version_flag("--version", WICK_VERSION_TEXT);
}

/// Recent versions of CLI11 refill the help's paragraphs. Version 2.4 does not, and has no such switches.
void keep_line_breaks([[maybe_unused]] auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); }) {
    formatter.enable_footer_formatting(false);
    formatter.enable_description_formatting(false);
  }
}

/// The page is written last, so a wrong path must show now.
void check_html_path(const Arguments& args) {
  namespace fs = std::filesystem;
  const std::string option = "--html " + args.html.string();
  if (fs::is_directory(args.html) || !fs::is_directory(fs::absolute(args.html).parent_path())) {
    throw UserError(option + ": name a file in a folder that exists.");
  }
  std::vector<fs::path> read{args.model};
  for (const std::string& input : args.inputs) {
    if (input.starts_with('@')) read.emplace_back(input.substr(1));
  }
  for (const fs::path& path : read) {
    if (std::error_code ignored; fs::equivalent(path, args.html, ignored)) {
      throw UserError(option + " would overwrite a file that this run reads. Name another.");
    }
  }
}

}  // namespace

wick::Precision precision_of(const Arguments& args) { return precisions().at(args.precision); }

std::optional<Arguments> parse_arguments(int argc, const char* const* argv, std::ostream& out) {
  Arguments args;
  CLI::App app("Runs a saved model eagerly and through wick, and compares speed and results.", "wick-bench");
  app.footer(kFooter);
  keep_line_breaks(*app.get_formatter());
  add_options(app, args);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request, out);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UserError(std::string(error.what()) + "\nwick-bench --help lists the options.");
  }
  if (args.tolerance && !(*args.tolerance >= 0)) throw UserError("--tolerance must be 0 or more.");
  args.freeze |= precision_of(args) != wick::Precision::Exact;
  if (!args.html.empty()) check_html_path(args);
  args.freeze |= is_exported_program(args.model);
  return args;
}

}  // namespace wick_bench
