#include "model/bytecode.h"

#include <wick/error.h>

#include <numeric>
#include <queue>

namespace wick::detail {
namespace {

constexpr int32_t kMostInstructions = 1 << 20;

void find_lifetimes(Bytecode& code) {
  std::vector<std::pair<int32_t, int32_t>> loops;
  for (int32_t position = code.end(); position >= 0; --position) {
    const Instruction& instruction = code.instructions[position];
    if (instruction.kind == Instruction::Kind::Jump && instruction.target <= position)
      loops.emplace_back(instruction.target, position);
    for (const Ref result : instruction.results) code.values[result].first = position;
  }
  std::vector<std::pair<int32_t, int32_t>> open;  // From the outermost in.
  std::ranges::sort(loops, std::greater());
  for (int32_t position = 0; position < code.size(); ++position) {
    while (!open.empty() && open.back().second < position) open.pop_back();
    for (; !loops.empty() && loops.back().first == position; loops.pop_back()) open.push_back(loops.back());
    const auto use = [&](Bytecode::Value& value) {
      // Each round of a loop needs what was set before the loop.
      const auto loop = std::ranges::find_if(open, [&](const auto& span) { return value.first < span.first; });
      value.last = std::max(value.last, loop != open.end() ? loop->second + 1 : position);
    };
    for (const Ref operand : code.instructions[position].operands) {
      if (is_constant(operand)) continue;
      code.values[operand].is_read = true;
      use(code.values[operand]);
    }
    for (const Ref result : code.instructions[position].results) use(code.values[result]);
  }
}

void assign_slots(Bytecode& code) {
  std::vector<Ref> order(code.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Ref value) { return code.values[value].first; });
  using Tenancy = std::pair<int32_t, int32_t>;  // Its last position, and the slot.
  std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>> tenancies;
  for (const Ref number : order) {
    Bytecode::Value& value = code.values[number];
    if (value.last < 0) continue;  // Slot 0 takes whatever nothing reads.
    if (!tenancies.empty() && tenancies.top().first < value.first) {
      value.slot = tenancies.top().second;
      tenancies.pop();
    } else {
      value.slot = code.slot_count++;
    }
    tenancies.emplace(value.last, value.slot);
    code.instructions[value.last].dying.push_back(value.slot);
  }
}

}  // namespace

Ref Bytecode::add_value() {
  values.emplace_back();
  return static_cast<Ref>(values.size()) - 1;
}

Ref Bytecode::add_constant(c10::IValue constant) {
  constants.push_back(std::move(constant));
  return -static_cast<Ref>(constants.size());
}

int32_t Bytecode::add(Instruction instruction) {
  if (size() >= kMostInstructions) throw Error(c10::str("it has more than ", kMostInstructions, " operations"));
  instructions.push_back(std::move(instruction));
  return end();
}

void Bytecode::replace(const absl::flat_hash_map<Ref, Ref>& replacements) {
  for (Instruction& instruction : instructions) {
    for (Ref& operand : instruction.operands) {
      if (const auto found = replacements.find(operand); found != replacements.end()) operand = found->second;
    }
  }
}

void Bytecode::finish() {
  find_lifetimes(*this);
  assign_slots(*this);
}

}  // namespace wick::detail
