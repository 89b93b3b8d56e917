// Runs statements, in eager or inside a compiled call.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>

#include "script.h"

namespace wick::fuzz {

using Tensors = std::vector<at::Tensor>;
using TensorOf = std::function<at::Tensor(const Value&)>;

at::ScalarType to_torch(Dtype dtype);
Dtype from_torch(at::ScalarType type);

/// In a storage of its own, unless one is given.
at::Tensor make_tensor(const Input& input, const c10::Storage& shared = {});

Tensors call_operator(const std::string& op, const Arguments& arguments, const TensorOf& tensor_of);

/// The variables of one run of a script.
class Frame {
 public:
  void add(const Input& input);
  void add(Id id, const at::Tensor& tensor);
  /// Returns the new tensors, without naming them.
  Tensors evaluate(const Statement& statement);
  void name(const Statement& statement, const Tensors& results);
  void release(Id id) { tensors_.erase(id); }
  /// As at the end of a function. Host buffers stay, since results may borrow them.
  void release_all();

  const at::Tensor& operator[](Id id) const { return tensors_.at(id); }
  /// How far its version counter has advanced. Eager's new tensors start at 0, 1 or more, as their kernels happen to
  /// fill them, and nothing can depend on that.
  [[nodiscard]] int64_t writes_to(Id id, const at::Tensor& tensor) const;

 private:
  struct Pointer {
    void* address;
    at::Tensor owner;
  };

  at::Tensor borrow(const at::Tensor& source, Id id);

  std::map<Id, at::Tensor> tensors_;
  std::map<Id, int64_t> first_versions_;
  std::map<Id, Pointer> pointers_;
  std::vector<c10::DataPtr> buffers_;
};

}  // namespace wick::fuzz
