// Computes Sizes and addresses in general-purpose registers, each in the outermost loop that was prepared for it.
#pragma once

#include <asmjit/x86.h>

#include <vector>

#include "ir/kernel.h"
#include "support/hash_table.h"
#include "symbolic/variables.h"

namespace wick::x86 {

using asmjit::x86::Compiler;
using asmjit::x86::Gp;
using asmjit::x86::Mem;

class IndexEmitter {
 public:
  IndexEmitter(Compiler& cc, const ir::Kernel& kernel, const Gp& arguments);

  /// Gives a variable its value until close(). A variable that is open may be opened again.
  void open(const Atom* variable, const Gp& value);
  void close() { scopes_.pop_back(); }

  [[nodiscard]] Mem argument(int number) const { return asmjit::x86::qword_ptr(arguments_, 8 * number); }
  /// The register must not be written.
  Gp evaluate(Size size);
  /// The address of a Load or a Store, without its data offset.
  Mem address(const ir::Instruction& access);
  /// For any distance. Only a step within a vector may be added to an address in another way.
  Mem displace(const Mem& address, int64_t bytes);
  Gp to_register(const Mem& address);
  Gp copy(const Gp& value);
  Gp smaller(const Gp& a, const Gp& b);
  /// For a dividend that is not negative.
  Gp divide(const Gp& dividend, const Gp& divisor);

  /// Computes now what an instruction in a loop that is about to open can already know.
  void prepare(const ir::Instruction& instruction);

 private:
  static constexpr int kNoPointer = -1;
  using Key = std::pair<int, SizeKey>;
  struct Scope {
    VariableSet variable = 0;
    HashMap<Key, Gp> known{};
  };

  Gp remember(int pointer, Size size, absl::FunctionRef<Gp()> compute);
  [[nodiscard]] VariableSet open_variables() const;
  [[nodiscard]] Size outer_part(Size size) const;
  Gp base(int pointer, Size bytes);
  Gp evaluate_sum(Size size);
  Gp evaluate_product(Size size);
  Gp evaluate_atom(const Atom& atom);
  Gp floor_divide(Size dividend, Size divisor);
  Gp divide_by_constant(const Gp& dividend, int64_t divisor);
  void prepare_factors(Size size);

  Compiler& cc_;
  const ir::Kernel& kernel_;
  Gp arguments_;
  std::vector<Scope> scopes_;
};

}  // namespace wick::x86
