#include "machine.h"

#include <ATen/Parallel.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <torch/version.h>

#include <cstdlib>
#include <fstream>

namespace wick::bench {
namespace {

/// By default glibc hands large blocks back to the kernel, and eager's temporaries then pay for page faults on every
/// call. That would flatter wick, which has fewer of them.
void pin_malloc_thresholds() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that glibc accepts.
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

std::string cpu_field(const std::string& name) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with(name + '\t') && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown";
}

std::string widest_vectors() {
  const std::string flags = cpu_field("flags");
  if (flags.find(" avx512f") != std::string::npos) return "AVX-512";
  return flags.find(" avx2") != std::string::npos ? "AVX2" : "no AVX2";
}

/// Virtual machines often hide the model's name, but not its numbers.
std::string describe_cpu() {
  return cpu_field("model name") + " (family " + cpu_field("cpu family") + ", model " + cpu_field("model") + ", " +
         widest_vectors() + ")";
}

std::string describe_wick() {
  std::string text = WICK_BENCH_BUILD;
  for (const char* name : {"WICK_ISA", "WICK_DISABLE"}) {
    if (const char* value = std::getenv(name)) text += std::string(" ") + name + "=" + value;
  }
  return text;
}

}  // namespace

Machine prepare_machine(int threads) {
  pin_malloc_thresholds();
  at::set_num_threads(threads);
  return {.cpu = describe_cpu(),
          .threads = threads,
          .versions = {{"wick", describe_wick()},
                       {"libtorch", TORCH_VERSION},
                       {"compiler", WICK_BENCH_COMPILER},
                       {"glibc", gnu_get_libc_version()}}};
}

}  // namespace wick::bench
