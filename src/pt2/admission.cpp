// Holds one call to an Interface.
#include <ATen/ops/empty_permuted.h>
#include <absl/container/fixed_array.h>
#include <absl/strings/str_join.h>

#include <numeric>

#include "model/builtins.h"
#include "pt2/errors.h"
#include "pt2/interface.h"

namespace wick::detail {
namespace {

std::string range_text(const Dimension& dimension) {
  if (dimension.min == dimension.max) return absl::StrCat(dimension.min);
  if (dimension.max >= INT64_MAX - 1) return absl::StrCat("at least ", dimension.min);
  return absl::StrCat(dimension.min, " to ", dimension.max);
}

bool is_same_constant(const c10::IValue& a, const c10::IValue& b) {
  if (a.isDouble() && (b.isDouble() || b.isInt())) {
    const double other = to_number(b).to_real();
    return a.toDouble() == other || (std::isnan(a.toDouble()) && std::isnan(other));
  }
  return !b.isTensor() && a.tagKind() == b.tagKind() && a == b;
}

}  // namespace

void Interface::place(c10::ArrayRef<c10::IValue> positional, const Keywords* keywords,
                      std::span<std::optional<c10::IValue>> given) const {
  const auto names = [&] {
    return absl::StrJoin(parameters_, ", ", [](std::string* out, const Tree& tree) { *out += in_quotes(tree.path); });
  };
  if (positional.size() > parameters_.size())
    refuse("the model takes ", parameters_.size(), " arguments (", names(), "), but is given ", positional.size());
  for (size_t which = 0; which < positional.size(); ++which) parameters_[which].flatten(positional[which], given);
  if (keywords == nullptr) return;
  for (const auto& [name, value] : *keywords) {
    if (const auto parameter = std::ranges::find(parameters_, name, &Tree::path); parameter != parameters_.end()) {
      parameter->flatten(value, given);
    } else if (const auto leaf = leaf_numbers_.find(name); leaf != leaf_numbers_.end()) {
      Tree{.path = name, .leaf = leaf->second}.flatten(value, given);
    } else {
      refuse("the model has no input ", in_quotes(name), ". It takes ", names());
    }
  }
}

void Interface::check_kind(size_t leaf, const std::optional<c10::IValue>& given) const {
  const Declaration& declared = declarations_[leaf];
  const auto fail = [&](const auto&... parts) { refuse("the input ", in_quotes(declared.name), " ", parts...); };
  if (declared.kind == Declaration::Kind::Constant) {
    if (!given || is_same_constant(leaves_[leaf].constant, *given)) return;
    fail("must be ", leaves_[leaf].constant, ", since the export has fixed it, but is ",
         given->isScalar() || given->isString() ? c10::str(*given) : "a " + given->tagKind());
  }
  if (!given) fail("is missing");
  const c10::IValue& value = given.value();
  if (declared.kind == Declaration::Kind::Number) {
    if (declared.dtype == c10::kLong ? value.isInt() : value.isScalar()) return;
    fail("must be ", declared.dtype == c10::kLong ? "an integer" : "a number", ", but is a ", value.tagKind());
  }
  if (!value.isTensor()) fail("must be a tensor, but is a ", value.tagKind());
  const at::Tensor& tensor = value.toTensor();
  if (!tensor.defined()) fail("is an undefined tensor");
  if (!tensor.is_cpu() || tensor.is_nested()) fail("must be a tensor on the CPU that is not nested");
  if (tensor.scalar_type() != declared.dtype)
    fail("must have the dtype ", declared.dtype, ", but has ", tensor.scalar_type());
  if (tensor.dim() != std::ssize(declared.shape))
    fail("must have ", declared.shape.size(), " dimensions, but has the sizes ", tensor.sizes());
}

// The first pass finds the variables that one size gives away, and the second checks the formulas of several.
void Interface::check_extent(size_t leaf, size_t axis, int64_t size, bool is_first_pass, Frame& frame) const {
  const Declaration& declared = declarations_[leaf];
  const Dimension& dimension = declared.shape[axis];
  const auto& [formula, line] = leaves_[leaf].extents[axis];
  const auto fail = [&](const auto&... parts) {
    refuse(declared.kind == Declaration::Kind::Tensor ? absl::StrCat("dimension ", axis, " of ") : "", "the input ",
           in_quotes(declared.name), " is ", size, ", but the model was exported for ", parts...);
  };
  if (is_first_pass && (size < dimension.min || size > dimension.max))
    fail(range_text(dimension), dimension.formula.empty() ? ". To vary it, export with dynamic_shapes" : "");
  if (dimension.formula.empty() || is_first_pass != line.has_value()) return;
  if (line && frame.variables[line->variable] == kUnbound) {
    const __int128_t rest = __int128_t{size} - line->offset;
    if (rest % line->factor != 0) fail("sizes of the form ", dimension.formula);
    frame.variables[line->variable] = static_cast<int64_t>(rest / line->factor);
  } else if (const int64_t expected = formula->integer(frame.variables).value_or(size); expected != size) {
    fail(dimension.formula, ", which ", origin_of(formula->variables()), " makes ", expected);
  }
}

std::string Interface::origin_of(std::span<const int32_t> variables) const {
  for (size_t leaf = 0; leaf < leaves_.size() && variables.size() == 1; ++leaf) {
    for (size_t axis = 0; axis < leaves_[leaf].extents.size(); ++axis) {
      const std::optional<Line>& line = leaves_[leaf].extents[axis].line;
      const bool is_tensor = declarations_[leaf].kind == Declaration::Kind::Tensor;
      if (line && line->variable == variables[0])
        return absl::StrCat(is_tensor ? absl::StrCat("dimension ", axis, " of ") : "",
                            in_quotes(declarations_[leaf].name));
    }
  }
  return "this call";
}

void Interface::check_conditions(std::span<const std::optional<c10::IValue>> given, Frame& frame) const {
  for (const auto& [variable, leaf, kind, axis] : probes_) {
    const c10::IValue& value = given[leaf].value();
    switch (kind) {
      case Probe::Kind::Integer: frame.variables[variable] = value.toInt(); break;
      case Probe::Kind::Size: frame.variables[variable] = value.toTensor().size(axis); break;
      case Probe::Kind::Stride: frame.variables[variable] = value.toTensor().stride(axis); break;
      case Probe::Kind::Offset: frame.variables[variable] = value.toTensor().storage_offset(); break;
    }
  }
  for (const auto& [formula, text] : conditions_) {
    if (formula.evaluate(frame.variables).value_or(Number()).is_true()) continue;
    const auto append = [&](std::string* out, int32_t variable) {
      absl::StrAppend(out, in_quotes(variable_names_[variable].substr(2)), " is ", frame.variables[variable]);
    };
    refuse("the model was exported under the condition ", in_quotes(text), ", but ",
           absl::StrJoin(formula.variables(), " and ", append));
  }
}

c10::IValue Interface::laid_out(const Leaf& leaf, const at::Tensor& tensor, const Frame& frame) const {
  if (tensor.layout() != c10::kStrided || tensor.numel() == 0) return tensor;
  c10::DimVector strides;
  bool is_as_declared = !reads_offsets_ || tensor.storage_offset() == 0;
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    strides.push_back(leaf.strides[axis]->integer(frame.variables).value_or(-1));
    is_as_declared &= tensor.size(axis) == 1 || strides.back() == tensor.stride(axis);
  }
  if (is_as_declared) return tensor;
  // An example that had gaps or overlaps allowed no view that a dense tensor in its order does not.
  c10::DimVector order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t axis) { return strides[axis] > 0 ? strides[axis] : INT64_MAX; });
  return at::empty_permuted(tensor.sizes(), order, tensor.options()).copy_(tensor);
}

void Interface::admit(c10::ArrayRef<c10::IValue> positional, const Keywords* keywords, Frame& frame) const {
  absl::FixedArray<std::optional<c10::IValue>, 8> storage(leaves_.size());
  const std::span given(storage.data(), storage.size());
  place(positional, keywords, given);
  for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) check_kind(leaf, given[leaf]);
  for (const bool is_first_pass : {true, false}) {
    for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      for (size_t axis = 0; axis < leaves_[leaf].extents.size(); ++axis) {
        const c10::IValue& value = given[leaf].value();
        check_extent(leaf, axis, value.isInt() ? value.toInt() : value.toTensor().sizes()[axis], is_first_pass, frame);
      }
    }
  }
  for (size_t leaf = 0; leaf < leaves_.size() && copies_strays_; ++leaf) {
    if (declarations_[leaf].kind == Declaration::Kind::Tensor && !leaves_[leaf].strides.empty())
      given[leaf] = laid_out(leaves_[leaf], given[leaf].value().toTensor(), frame);
  }
  check_conditions(given, frame);
  for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
    if (declarations_[leaf].kind != Declaration::Kind::Constant)
      frame.value(leaves_[leaf].value) = std::move(given[leaf].value());
  }
}

}  // namespace wick::detail
