#pragma once

#include <ATen/core/Tensor.h>
#include <wick/precision.h>

#include <string>
#include <vector>

namespace wick {

/// When sizes and other integers become symbols instead of constants of the compiled code.
enum class Dynamic {
  Auto,    ///< Constant at first, symbolic once it changes.
  Always,  ///< Symbolic from the first call, except for the sizes of weights.
  Never,   ///< Each new value compiles again.
};

/// What computes a graph.
enum class Backend {
  Jit,        ///< Generated x86 kernels.
  Reference,  ///< LibTorch, one operator at a time.
};

struct Options {
  /// Names the function in logs and reports.
  std::string name{};
  Dynamic dynamic = Dynamic::Auto;
  /// Compiled versions of one graph structure. Further misses run on the reference backend.
  int recompile_limit = 8;
  /// Compiled graphs in all. The least recently used goes first.
  int max_graphs = 256;
  /// A graph break or a fallback outside wick::eager throws GraphBreakError.
  bool fullgraph = false;
  /// Promises that weights stay as they are until reset(), which allows wick to keep copies of them.
  bool freeze_weights = false;
  /// Weights that wick cannot find itself, such as a lambda's captured tensors that do not require grad.
  std::vector<at::Tensor> weights{};
  Backend backend = Backend::Jit;
  /// Checks every graph against LibTorch, and throws VerifyError on a difference. What `precision` rounds is only
  /// measured, for explain().
  bool verify = false;
  /// Times each kernel for explain(), and keeps graphs and assembly for write_html().
  bool profile = false;
  /// Anything but Exact needs freeze_weights.
  Precision precision = Precision::Exact;
  /// A call that finds no compiled version runs on LibTorch, while another thread compiles it and packs its weights.
  bool background = false;
};

}  // namespace wick
