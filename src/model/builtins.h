// Instructions that are no operators: lists, tuples, numbers and control flow.
#pragma once

#include <absl/functional/function_ref.h>

#include "model/bytecode.h"

namespace wick::detail {

/// Adds an instruction with one result.
Ref add_function(Bytecode& code, std::span<const Ref> operands, std::function<void(Stack&)> function);

void add_move(Bytecode& code, std::span<const Ref> from, std::span<const Ref> to);
std::vector<Ref> add_values(Bytecode& code, size_t count);

/// Each call makes a new list.
Ref add_list(Bytecode& code, const c10::TypePtr& element_type, std::span<const Ref> items);
/// Changes the list in place.
void add_append(Bytecode& code, Ref list, Ref item);
/// The items of a list or a tuple, which must have so many.
std::vector<Ref> add_unpacking(Bytecode& code, Ref sequence, size_t count);

/// Throws Error unless it is a boolean, an integer or a real.
Number to_number(const c10::IValue& value);
Ref add_arithmetic(Bytecode& code, Arithmetic operation, std::span<const Ref> operands);

using BlockMaker = absl::FunctionRef<std::vector<Ref>()>;
/// Each branch adds its instructions, and returns its results.
std::vector<Ref> add_choice(Bytecode& code, Ref condition, BlockMaker if_true, BlockMaker if_false);
/// `test` gives the condition for the values that the loop carries, and `body` their next ones. Returns the last.
std::vector<Ref> add_loop(Bytecode& code, std::span<const Ref> initial,
                          absl::FunctionRef<Ref(std::span<const Ref>)> test,
                          absl::FunctionRef<std::vector<Ref>(std::span<const Ref>)> body);

}  // namespace wick::detail
