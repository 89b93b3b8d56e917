// The forward method of a TorchScript module as bytecode.
#pragma once

#include "model/bytecode.h"

namespace torch::jit {
struct Module;
}

namespace wick::detail {

struct ScriptProgram {
  /// An attribute that the method reads. The program may replace it between calls.
  struct Attribute {
    int32_t owner;  // An earlier one, or -1 for the module.
    size_t slot;
    std::optional<Ref> value;  // Unless it is a submodule.
  };

  /// What has an effect, or might depend on more than a signature, is an instruction that runs alone and does nothing.
  explicit ScriptProgram(const torch::jit::Module& module);

  Bytecode code;
  std::vector<Ref> arguments;
  std::vector<Attribute> attributes;
  std::vector<std::pair<Ref, at::Tensor>> tensors;  // The graph's constants. They are weights like any other.
};

}  // namespace wick::detail
