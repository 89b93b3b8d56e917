#pragma once

#include <absl/functional/function_ref.h>

#include "model/interpreter.h"

namespace wick::detail {

/// The number under which a tensor is frozen, or 0.
using SerialOf = absl::FunctionRef<int64_t(const at::Tensor&)>;

/// All that a stretch of bytecode can learn without data: the thread's modes, and the numbers and layouts among the
/// values that it reads. Two calls with one signature make one graph.
class Signature {
 public:
  /// A tensor that a graph can read.
  struct Tensor {
    at::Tensor tensor;
    int64_t serial;
  };

  Signature(const Frame& frame, std::span<const Ref> reads, SerialOf serial_of);

  [[nodiscard]] std::string_view key() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(int64_t)};
  }
  /// Whether it says all of its values. If not, nothing but LibTorch may see them.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// The defined ones, in the order of map_leaves().
  [[nodiscard]] std::span<const Tensor> tensors() const { return tensors_; }
  /// Where those of one of the reads begin.
  [[nodiscard]] size_t first_tensor_of(size_t read) const { return starts_[read]; }

 private:
  enum class Tag : uint8_t { None, Boolean, Integer, Real, Text, Device, Undefined, Tensor, List, Tuple, Map, Other };

  void add(Tag tag, int64_t detail = 0) { words_.push_back(static_cast<int64_t>(tag) | detail << 8); }
  void add(const c10::IValue& value, SerialOf serial_of);
  void add(const at::Tensor& tensor, SerialOf serial_of);
  void add_other();

  absl::InlinedVector<int64_t, 64> words_;
  absl::InlinedVector<Tensor, 8> tensors_;
  absl::InlinedVector<size_t, 8> starts_;
  bool is_whole_ = true;
};

}  // namespace wick::detail
