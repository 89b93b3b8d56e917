// The differential fuzzer. See docs/fuzzing.md.
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <iostream>
#include <map>

#include "../helpers/scopes.h"
#include "ir/passes.h"
#include "loop.h"
#include "print.h"
#include "shrink.h"
#include "trial.h"

namespace wick::fuzz {
namespace {

constexpr double kLeastCompiledPercent = 90;
constexpr int64_t kEnoughToJudgeShare = 500;
constexpr unsigned kSecondsPerProgram = 120;

constexpr const char* kUsage = R"(Usage: wick_fuzz [option]...
  --seed N     the seed of the first program; the next has N + 1 (default 0)
  --count N    how many programs to run (default 1000, or no limit with --seconds)
  --seconds N  stop after this long
  --faults N   stop after this many faults (default 1)
  --models     run only the programs that are mostly products and convolutions
  --loops      repeat the first steps of each program in a long loop, and check the work of compiling it
  --isolate    run each program in a process of its own, which lets a crash shrink
  --skipping   run each program without one of the compiler's passes, in turn
  --print      print each program before it runs
)";

struct Settings {
  uint64_t seed = 0;
  std::optional<int64_t> count;
  std::optional<int64_t> seconds;
  int64_t faults = 1;
  bool only_models = false;
  bool loops = false;
  bool isolates = false;
  bool skips = false;
  bool prints = false;
};

std::optional<Settings> parse(const std::vector<std::string>& words) {
  Settings settings;
  const std::map<std::string, bool*> switches{{"--models", &settings.only_models},
                                              {"--loops", &settings.loops},
                                              {"--isolate", &settings.isolates},
                                              {"--skipping", &settings.skips},
                                              {"--print", &settings.prints}};
  for (size_t next = 0; next < words.size();) {
    const std::string& flag = words[next++];
    if (const auto found = switches.find(flag); found != switches.end()) {
      *found->second = true;
      continue;
    }
    int64_t number = -1;
    if (next < words.size()) {
      const std::string& word = words[next++];
      if (std::from_chars(word.data(), word.data() + word.size(), number).ptr != word.data() + word.size()) return {};
    }
    if (number < 0) return {};
    if (flag == "--seed") {
      settings.seed = number;
    } else if (flag == "--count") {
      settings.count = number;
    } else if (flag == "--seconds") {
      settings.seconds = number;
    } else if (flag == "--faults") {
      settings.faults = number;
    } else {
      return {};
    }
  }
  if (!settings.count && !settings.seconds) settings.count = 1000;
  return settings;
}

// Written before each program, since a signal handler may not format text.
std::string last_words;

void name_the_seed(int signal) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

using Runner = std::optional<Fault> (*)(const Program&, Totals&);

template <Runner trial>
std::optional<Fault> run_here(const Program& program, Totals& totals) {
  alarm(kSecondsPerProgram);
  try {
    return trial(program, totals);
  } catch (const std::exception& error) {
    return Fault{"the fuzzer's own error", error.what()};
  }
}

template <Runner trial>
std::optional<Fault> run_in_child(const Program& program, Totals& totals) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) _exit(run_here<trial>(program, totals) ? 1 : 0);
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::system_error(errno, std::generic_category());
  if (WIFSIGNALED(status)) return Fault{"crash", "signal " + std::to_string(WTERMSIG(status))};
  if (WEXITSTATUS(status) != 0) return Fault{"difference", "run it without --isolate to see which"};
  return {};
}

template <Runner trial>
Runner runner_of(const Settings& settings) {
  return settings.isolates ? run_in_child<trial> : run_here<trial>;
}

/// The passes without which the fault goes away.
std::string guilty_passes(const Program& program, Runner run) {
  const char* variable = std::getenv("WICK_SKIP");
  const std::string skipped = variable != nullptr ? variable : "";
  std::string guilty;
  for (const std::string_view pass : ir::kPassNames) {
    const test::ScopedVariable skip("WICK_SKIP", (skipped + ' ').append(pass).c_str());
    if (Totals ignored; !run(program, ignored)) (guilty += ' ') += pass;
  }
  return guilty;
}

void report(const Program& program, Fault fault, Runner run) {
  Totals ignored;
  const Program small = shrink(program, [&](const Program& candidate) {
    const std::optional<Fault> found = run(candidate, ignored);
    if (!found || found->kind != fault.kind) return false;
    fault = *found;
    return true;
  });
  std::cout << "\n// Seed " << program.seed << ": " << fault.kind << ". " << fault.detail << '\n' << std::flush;
  const std::string guilty = guilty_passes(small, run);
  std::cout << (guilty.empty() ? "// No single pass is to blame." : "// WICK_SKIP cures it with any of:") << guilty
            << '\n';
  try {
    print(std::cout, small, scripts_of(small));
  } catch (const std::exception& error) {
    std::cout << "// It cannot be printed: " << error.what() << '\n';
  }
  std::cout.flush();
}

double percent(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

double compiled_percent(const Totals& totals) {
  return percent(totals.compiled_operators, totals.compiled_operators + totals.declined_operators);
}

void summarize(int64_t programs, int64_t faults, double seconds, const Totals& totals) {
  const int64_t elements = totals.exact + totals.bounded + totals.undefined;
  std::cout.precision(1);
  std::cout << std::fixed << programs << " programs in " << seconds << " s, " << faults << " faults\n"
            << totals.calls << " calls, " << totals.compiles << " compiles, " << compiled_percent(totals)
            << "% of operators compiled\n"
            << elements << " elements: " << percent(totals.exact, elements) << "% exact, "
            << percent(totals.bounded, elements) << "% within a bound, " << percent(totals.undefined, elements)
            << "% not defined\n";
}

bool hunt(const Settings& settings) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
  const Runner run = settings.loops ? runner_of<run_loop_trial>(settings) : runner_of<run_trial>(settings);
  Totals totals;
  uint64_t seed = settings.seed;
  int64_t programs = 0;
  int64_t faults = 0;
  while (programs < settings.count.value_or(INT64_MAX) && faults < settings.faults &&
         elapsed() < static_cast<double>(settings.seconds.value_or(INT64_MAX))) {
    const Program program = settings.loops ? shortened(random_program(seed++)) : random_program(seed++);
    if (settings.only_models && !program.is_model) continue;
    ++programs;
    std::optional<test::ScopedVariable> skip;
    const std::string pass(ir::kPassNames[program.seed % ir::kPassNames.size()]);
    if (settings.skips) skip.emplace("WICK_SKIP", pass.c_str());
    last_words = "Crashed or hung. To shrink: --seed " + std::to_string(program.seed) + " --count 1 --isolate" +
                 (settings.loops ? " --loops" : "") + (settings.skips ? " --skipping\n" : "\n");
    if (settings.prints) print(std::cout << std::unitbuf, program, scripts_of(program));
    if (const std::optional<Fault> fault = run(program, totals)) {
      if (settings.skips) std::cout << "\n// With WICK_SKIP=" << pass;
      report(program, *fault, run);
      ++faults;
    }
  }
  summarize(programs, faults, elapsed(), totals);
  const bool compiles_enough = totals.calls < kEnoughToJudgeShare || compiled_percent(totals) >= kLeastCompiledPercent;
  if (!compiles_enough) std::cout << "Too few operators were compiled.\n";
  return faults == 0 && compiles_enough;
}

}  // namespace
}  // namespace wick::fuzz

int main(int argc, char** argv) {
  using namespace wick::fuzz;
  const std::optional<Settings> settings = parse({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << kUsage;
    return 2;
  }
  if (!settings->isolates) {
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM}) std::signal(signal, name_the_seed);
  }
  prepare_libtorch();
  return hunt(*settings) ? 0 : 1;
}
