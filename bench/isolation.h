// Measures work in a process of its own, so that it reuses no memory of other work.
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace wick::bench {

/// Of the process's resident memory.
inline double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

/// Otherwise small amounts would fit into what the warm-up has freed, and seem to cost nothing.
inline void forget_peak() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

/// Returns what `work` returns in a child process.
template <class Work, class Result = std::invoke_result_t<Work>>
  requires std::is_trivially_copyable_v<Result>
Result in_child(const Work& work) {
  static auto* const result =
      static_cast<Result*>(mmap(nullptr, sizeof(Result), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = fork();
  if (child == 0) {
    *result = work();
    _exit(EXIT_SUCCESS);
  }
  int status = -1;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error("a round failed");
  return *result;
}

}  // namespace wick::bench
