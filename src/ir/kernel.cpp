#include "ir/kernel.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace wick::ir {
namespace {

std::string constant_text(const Instruction& constant) {
  double real = NAN;
  if (constant.dtype == Dtype::F32) real = std::bit_cast<float>(static_cast<int32_t>(constant.immediate));
  if (constant.dtype == Dtype::F64) real = std::bit_cast<double>(constant.immediate);
  if (std::isnan(real)) return absl::StrCat(is_float(constant.dtype) ? "bits " : "", constant.immediate);
  return absl::StrFormat("%.*g", constant.dtype == Dtype::F32 ? 9 : 17, real);
}

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel) {}

  std::string print() && {
    for (InstructionId id = 0; id < std::ssize(kernel_.instructions); ++id) {
      const Instruction& instruction = kernel_.instructions[id];
      if (instruction.op == Op::EndLoop) {
        open_.pop_back();
        continue;
      }
      text_.append(2 * open_.size(), ' ');
      instruction.op == Op::Loop ? print_loop(instruction) : print_statement(id, instruction);
      text_ += '\n';
    }
    return std::move(text_);
  }

 private:
  /// Variables are named by depth and symbols by argument, so that equal kernels of different graphs print the same.
  [[nodiscard]] std::string text_of(Size size) const {
    return to_string(size, [&](const Atom& leaf) {
      if (leaf.kind == Atom::Kind::Symbol) return absl::StrCat("s", kernel_.symbol_number(leaf));
      return absl::StrCat("i", std::ranges::find(open_, &leaf) - open_.begin());
    });
  }

  void print_loop(const Instruction& loop) {
    open_.push_back(as_atom(loop.index));
    absl::StrAppend(&text_, "for ", text_of(loop.index), " < ", text_of(open_.back()->a),
                    (loop.immediate & kVectorLoop) != 0 ? " vector" : "",
                    (loop.immediate & kSharedLoop) != 0 ? " shared" : "");
  }

  void print_statement(InstructionId id, const Instruction& instruction) {
    if (instruction.op != Op::Store && instruction.op != Op::Accumulate) absl::StrAppend(&text_, "%", id, " = ");
    absl::StrAppend(&text_, name_of(instruction.op), ".", name_of(instruction.dtype));
    if (is_access(instruction.op)) {
      absl::StrAppend(&text_, " p", instruction.immediate, "[", text_of(instruction.index), "]");
    } else if (instruction.op == Op::Index || instruction.op == Op::Holds) {
      absl::StrAppend(&text_, " ", text_of(instruction.index));
    } else if (instruction.op == Op::Constant) {
      absl::StrAppend(&text_, " ", constant_text(instruction));
    } else if (instruction.immediate != 0) {
      absl::StrAppend(&text_, " #", instruction.immediate);
    }
    for (const InstructionId operand : instruction.operands) {
      if (operand != kNoNode) absl::StrAppend(&text_, " %", operand);
    }
  }

  const Kernel& kernel_;
  std::vector<const Atom*> open_;
  std::string text_;
};

}  // namespace

InstructionId Kernel::end_of(InstructionId loop) const {
  int depth = 0;
  for (InstructionId id = loop;; ++id) {
    if (instructions[id].op == Op::Loop) ++depth;
    if (instructions[id].op == Op::EndLoop && --depth == 0) return id;
  }
}

int Kernel::symbol_number(const Atom& symbol) const {
  return static_cast<int>(std::ranges::find(symbols, &symbol) - symbols.begin());
}

std::string to_string(const Kernel& kernel) { return Printer(kernel).print(); }

}  // namespace wick::ir
