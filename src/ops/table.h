// The operators that wick records: for each, a shape rule and a lowering.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/operands.h"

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
  bool casts_to_target = false;  // Those forms may write to another dtype.

  // From ATen's schema.
  int32_t number = 0;  // Tells operators apart in a graph's structure.
  std::vector<std::string> argument_names{};

  [[nodiscard]] std::string_view short_name() const { return std::string_view(name).substr(0, name.find('.')); }
};

struct Table {
  std::vector<Operator> operators;
  /// Operators whose own kernels only call other operators, so that the tracer can record those.
  std::vector<std::string> transparent;

  Operator& add(std::string name, ShapeRule shape, LowerRule lower = {}) {
    return operators.emplace_back(Operator{std::move(name), std::move(shape), std::move(lower)});
  }
};

Table make_table();

// The families.
void add_views(Table& table);
void add_copies(Table& table);
void add_padding(Table& table);
void add_factories(Table& table);
void add_arithmetic(Table& table);
void add_functions(Table& table);
void add_masks(Table& table);
void add_indexing(Table& table);
void add_reductions(Table& table);
void add_norms(Table& table);
void add_pools(Table& table);
void add_upsampling(Table& table);
void add_products(Table& table);
void add_attention(Table& table);
void add_convolutions(Table& table);

/// Runs an operator's shape rule, and appends its results to `tensors` with their homes. Throws Decline.
void infer(const Operator& op, const Operands& operands, std::vector<Tensor>& tensors, int32_t& storage_count,
           std::vector<DataCheck>& checks);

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

/// The part of an input that the graph's last node writes, if it writes one.
const Tensor* written_input(const Graph& graph);

/// Whether new tensors are f32 by default, which the rules take for granted. The tracer sets it.
inline bool (*default_dtype_is_f32)() = [] { return true; };
/// Whether LibTorch may use oneDNN, without which its convolutions choose other layouts. The tracer sets it.
inline bool (*onednn_is_on)() = [] { return true; };
/// Whether LibTorch's general kernel for linear resizing rounds a source position only once. The tracer sets it.
inline bool resizing_fuses = true;

}  // namespace wick::ops
