#include "pt2/state.h"

namespace wick::detail {
namespace {

bool may_return_first_operand(const c10::OperatorHandle& op) {
  // Their schemas do not say so.
  constexpr std::array<std::string_view, 9> kSilent{
      "aten::_unsafe_view", "aten::unsafe_split", "aten::unsafe_split_with_sizes", "aten::type_as", "aten::sum_to_size",
      "aten::lift",         "aten::meshgrid",     "aten::broadcast_tensors",       "aten::to_dense"};
  const c10::FunctionSchema& schema = op.schema();
  const auto is_alias = [](const c10::Argument& result) { return result.alias_info() != nullptr && !result.is_out(); };
  return std::ranges::any_of(schema.returns(), is_alias) || std::ranges::count(kSilent, schema.name()) > 0 ||
         (op.hasTag(at::Tag::maybe_aliasing_or_mutating) && schema.name().find("batch_norm") == std::string::npos);
}

}  // namespace

std::vector<bool> find_written_values(const Bytecode& code) {
  std::vector<std::vector<const Instruction*>> makers(code.values.size());
  std::vector<Ref> found;
  for (const Instruction& instruction : code.instructions) {
    for (const int32_t position : instruction.written) found.push_back(instruction.operands[position]);
    for (const Ref result : instruction.results) makers[result].push_back(&instruction);
  }
  std::vector<bool> is_written(code.values.size());
  while (!found.empty()) {
    const Ref value = found.back();
    found.pop_back();
    if (is_constant(value) || is_written[value]) continue;
    is_written[value] = true;
    for (const Instruction* maker : makers[value]) {
      if (maker->op) {
        if (!maker->operands.empty() && may_return_first_operand(*maker->op)) found.push_back(maker->operands[0]);
      } else if (!maker->function) {
        found.push_back(maker->operands[std::ranges::find(maker->results, value) - maker->results.begin()]);
      } else {
        found.insert(found.end(), maker->operands.begin(), maker->operands.end());
      }
    }
  }
  return is_written;
}

void drop_unread_results(Bytecode& code) {
  for (Instruction& instruction : code.instructions) {
    for (size_t which = 0; instruction.declared && which < instruction.results.size(); ++which) {
      if (!code.values[instruction.results[which]].is_read) (*instruction.declared)[which].clear();
    }
  }
}

}  // namespace wick::detail
