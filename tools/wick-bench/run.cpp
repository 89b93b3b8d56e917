#include "run.h"

#include <fstream>

#include "error.h"
#include "json.h"
#include "text.h"

namespace wick_bench {
namespace {

void write_page(const Arguments& args, const Measurement& measurement) {
  std::ofstream file(args.html);
  wick::write_html(file, measurement.profile, summary_text(args, measurement));
  if (!file.flush()) throw UserError(args.html.string() + " cannot be written. Check its permissions, and the disk.");
}

ExitStatus bench(const Arguments& args, std::ostream& out, std::ostream* terminal) {
  const Measurement measurement = measure(args, terminal);
  out << (args.json ? to_json(args, measurement)
                    : printable(summary_text(args, measurement) + events_text(measurement)));
  if (!out.flush()) throw UserError("the output cannot be written.");
  if (!args.html.empty()) write_page(args, measurement);
  return measurement.difference.mismatch.empty() ? kMatch : kDiffer;
}

}  // namespace

ExitStatus run(int argc, const char* const* argv, std::ostream& out, std::ostream& err, bool is_terminal) {
  const auto fail = [&](std::string_view message, ExitStatus status) {
    err << "wick-bench: " << printable(message) << '\n';
    return status;
  };
  try {
    const std::optional<Arguments> args = parse_arguments(argc, argv, out);
    return args ? bench(*args, out, is_terminal ? &err : nullptr) : kMatch;
  } catch (const WickFailure& error) {
    return fail(error.what(), kDiffer);
  } catch (const UserError& error) {
    return fail(error.what(), kCannotRun);
  } catch (const std::exception& error) {
    return fail(cause_of(error), kCannotRun);
  }
}

}  // namespace wick_bench
