// What a loaded model takes, and the conditions under which its graph is right.
#pragma once

#include <variant>

#include "model/interpreter.h"
#include "pt2/declarations.h"
#include "pt2/tree.h"

namespace wick::detail {

/// How the model as a whole is called.
Json call_signature_of(Json program);

class Interface {
 public:
  struct Source {
    Json program;
    const Scope& scope;
    std::span<const Json> arguments;  // The graph's inputs that the caller gives.
    std::span<const Ref> values;      // Of those.
  };

  Interface(const Source& source, Symbols& symbols, Declarer& declarer);

  [[nodiscard]] const std::vector<Declaration>& declarations() const { return declarations_; }
  /// Finds out whether the code counts on its inputs' declared strides. If so, and if it writes none of them, an input
  /// that is laid out otherwise is copied.
  void suit(const Bytecode& code, const std::vector<bool>& is_written);
  /// Puts a call's arguments into the frame, and gives the variables their values. Throws Error for any that the
  /// export does not allow.
  void admit(c10::ArrayRef<c10::IValue> positional, const Keywords* keywords, Frame& frame) const;

 private:
  /// A dimension or an integer argument.
  struct Extent {
    std::shared_ptr<const Expression> formula;
    std::optional<Line> line;
  };
  struct Leaf {
    Ref value;
    c10::IValue constant{};
    std::vector<Extent> extents{};
    std::vector<std::shared_ptr<const Expression>> strides{};
  };
  /// A variable of the conditions.
  struct Probe {
    enum class Kind : uint8_t { Integer, Size, Stride, Offset };

    int32_t variable;
    size_t leaf;
    Kind kind;
    int64_t axis;
  };
  struct Condition {
    Expression formula;
    std::string text;
  };

  void read_parameters(Json program, std::vector<std::string>& paths);
  void read_conditions(Json program, Symbols& symbols);
  std::variant<int32_t, Number> resolve(std::string_view path, Symbols& symbols);
  [[nodiscard]] std::optional<size_t> find_leaf(std::string_view path) const;

  void place(c10::ArrayRef<c10::IValue> positional, const Keywords* keywords,
             std::span<std::optional<c10::IValue>> given) const;
  void check_kind(size_t leaf, const std::optional<c10::IValue>& given) const;
  void check_extent(size_t leaf, size_t axis, int64_t size, bool is_first_pass, Frame& frame) const;
  [[nodiscard]] std::string origin_of(std::span<const int32_t> variables) const;
  void check_conditions(std::span<const std::optional<c10::IValue>> given, Frame& frame) const;
  [[nodiscard]] c10::IValue laid_out(const Leaf& leaf, const at::Tensor& tensor, const Frame& frame) const;

  std::vector<Tree> parameters_;
  std::vector<Leaf> leaves_;
  std::vector<Declaration> declarations_;
  absl::flat_hash_map<std::string, size_t> leaf_numbers_;
  std::vector<Probe> probes_;
  std::vector<Condition> conditions_;
  std::vector<std::string> variable_names_;
  bool copies_strays_ = false;
  bool reads_offsets_ = false;
};

}  // namespace wick::detail
