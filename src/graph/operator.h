// What a graph's nodes call. The rules themselves are in src/ops.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/operands.h"
#include "ir/callee.h"

namespace wick::ops {

class Lowering;

using ShapeRule = std::function<void(const Operands&, Results&)>;
using LowerRule = std::function<void(const Operands&, Lowering&)>;

enum class Effect : uint8_t {
  Create,      // Its results have new storage.
  View,        // Its results share the storage of its first operand.
  Write,       // It writes its result into the operand `target`.
  ChangeView,  // It changes the layout of its first operand.
};

/// How autograd relates a view to its base.
enum class Kinship : uint8_t {
  Tracked,
  SharesVersion,
  None,
  Reinterprets,  // As SharesVersion, except that under InferenceMode it is an inference tensor whatever its base.
};

struct Operator {
  std::string name;  // As ATen has it, with the overload: "add.Tensor".
  ShapeRule shape;
  LowerRule lower{};  // Empty for views, and for storage that is left unwritten.
  Effect effect = Effect::Create;
  Kinship kinship = Kinship::Tracked;
  int target = 0;
  /// Each result element depends on the operands' elements at its own position alone. Such an operator also gets its
  /// in-place and out= forms.
  bool is_pointwise = false;
  bool casts_to_target = false;   // Those forms may write to another dtype.
  int weights = -1;               // The argument, if any, that a model would call this layer's weight.
  bool ignores_elements = false;  // Of its operands, as zeros_like does.
  /// If it has one, its arguments are those of ops/library_call.h.
  const Callee* callee = nullptr;

  // From ATen's schema.
  int32_t number = 0;  // Tells operators apart in a graph's structure.
  std::vector<std::string> argument_names{};

  [[nodiscard]] std::string_view short_name() const { return std::string_view(name).substr(0, name.find('.')); }
};

/// Runs an operator's shape rule, and appends its results to `tensors` with their homes. Throws Decline.
void infer(const Operator& op, const Operands& operands, std::vector<Tensor>& tensors, int32_t& storage_count,
           std::vector<Precondition>& preconditions);

/// Visits the id of each tensor among a node's arguments.
template <class Visit>
void for_each_operand(const Graph& graph, const Graph::Node& node, const Visit& visit) {
  const Operands args(graph, node.first_argument, graph.tensors.data());
  for (int i = 0; i < std::ssize(node.op->argument_names); ++i) {
    if (args.is_tensor(i)) visit(args.id(i));
    if (args[i].kind != Argument::Kind::Tensors) continue;
    for (const TensorId id : args.list(i)) {
      if (id != kNoTensor) visit(id);
    }
  }
}

/// The operand that a node writes, if it writes one.
const Tensor* written_by(const Graph& graph, const Graph::Node& node);

}  // namespace wick::ops
