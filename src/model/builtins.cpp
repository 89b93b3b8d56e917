#include "model/builtins.h"

#include <wick/error.h>

namespace wick::detail {

std::vector<Ref> add_values(Bytecode& code, size_t count) {
  std::vector<Ref> values(count);
  std::ranges::generate(values, [&] { return code.add_value(); });
  return values;
}

Ref add_function(Bytecode& code, std::span<const Ref> operands, std::function<void(Stack&)> function) {
  const Ref result = code.add_value();
  code.add({.operands = {operands.begin(), operands.end()}, .results = {result}, .function = std::move(function)});
  return result;
}

void add_move(Bytecode& code, std::span<const Ref> from, std::span<const Ref> to) {
  if (from.size() != to.size()) throw Error(c10::str("a block gives ", from.size(), " results instead of ", to.size()));
  code.add({.operands = {from.begin(), from.end()}, .results = {to.begin(), to.end()}});
}

Ref add_list(Bytecode& code, const c10::TypePtr& element_type, std::span<const Ref> items) {
  return add_function(code, items, [element_type](Stack& stack) {
    c10::impl::GenericList list(element_type);
    list.reserve(stack.size());
    for (c10::IValue& item : stack) list.push_back(std::move(item));
    stack.assign(1, list);
  });
}

void add_append(Bytecode& code, Ref list, Ref item) {
  const auto append = [](Stack& stack) { stack[0].toList().push_back(torch::jit::pop(stack)); };
  code.add({.operands = {list, item}, .results = {list}, .function = append});
}

std::vector<Ref> add_unpacking(Bytecode& code, Ref sequence, size_t count) {
  const std::vector<Ref> items = add_values(code, count);
  const auto unpack = [count](Stack& stack) {
    const c10::IValue whole = torch::jit::pop(stack);
    stack = whole.isTuple() ? whole.toTupleRef().elements().vec() : whole.toListRef().vec();
    if (stack.size() != count) throw Error(c10::str("a list has ", stack.size(), " items instead of ", count));
  };
  code.add({.operands = {sequence}, .results = {items.begin(), items.end()}, .function = unpack});
  return items;
}

Number to_number(const c10::IValue& value) {
  if (value.isInt()) return Number::of(value.toInt());
  if (value.isBool()) return Number::of(value.toBool());
  if (value.isDouble()) return Number::of(value.toDouble());
  throw Error(c10::str("the model has a ", value.tagKind(), " where a number belongs"));
}

Ref add_arithmetic(Bytecode& code, Arithmetic operation, std::span<const Ref> operands) {
  if (operands.size() != operand_count(operation))
    throw Error(c10::str(name_of(operation), " has ", operands.size(), " operands"));
  return add_function(code, operands, [operation](Stack& stack) {
    std::array<Number, 3> numbers;
    std::ranges::transform(stack, numbers.begin(), to_number);
    const Number result = calculate(operation, numbers);
    stack.clear();
    switch (result.kind) {
      case Number::Kind::Boolean: return torch::jit::push(stack, result.is_true());
      case Number::Kind::Integer: return torch::jit::push(stack, result.integer);
      case Number::Kind::Real: return torch::jit::push(stack, result.real);
    }
  });
}

std::vector<Ref> add_choice(Bytecode& code, Ref condition, BlockMaker if_true, BlockMaker if_false) {
  const int32_t test = code.add({.kind = Instruction::Kind::JumpUnless, .operands = {condition}});
  const std::vector<Ref> first = if_true();
  const std::vector<Ref> results = add_values(code, first.size());
  add_move(code, first, results);
  const int32_t leave = code.add({.kind = Instruction::Kind::Jump});
  code.instructions[test].target = code.size();
  add_move(code, if_false(), results);
  code.instructions[leave].target = code.size();
  return results;
}

std::vector<Ref> add_loop(Bytecode& code, std::span<const Ref> initial,
                          absl::FunctionRef<Ref(std::span<const Ref>)> test,
                          absl::FunctionRef<std::vector<Ref>(std::span<const Ref>)> body) {
  const std::vector<Ref> carried = add_values(code, initial.size());
  add_move(code, initial, carried);
  const int32_t head = code.add({});  // So that no two loops begin at one position.
  const int32_t leave = code.add({.kind = Instruction::Kind::JumpUnless, .operands = {test(carried)}});
  add_move(code, body(carried), carried);
  code.add({.kind = Instruction::Kind::Jump, .target = head});
  code.instructions[leave].target = code.size();
  return carried;
}

}  // namespace wick::detail
