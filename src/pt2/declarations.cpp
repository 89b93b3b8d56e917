#include "pt2/declarations.h"

#include "pt2/enumerations.h"
#include "pt2/errors.h"

namespace wick::detail {
namespace {

int64_t saturated(const Line& line, int64_t value) {
  constexpr __int128_t kMost = INT64_MAX;
  return static_cast<int64_t>(std::clamp(__int128_t{line.factor} * value + line.offset, -kMost, kMost));
}

}  // namespace

std::optional<Line> Line::of(const Expression& size) {
  const std::vector<int32_t> variables = size.variables();
  if (variables.size() != 1 || !size.is_linear()) return std::nullopt;
  std::vector<int64_t> values(variables[0] + 1);
  const std::optional<int64_t> offset = size.integer(values);
  values.back() = 1;
  const std::optional<int64_t> next = size.integer(values);
  constexpr int64_t kMostCoefficient = int64_t{1} << 48;
  if (!offset || !next || *next <= *offset || *next > kMostCoefficient || *offset < -kMostCoefficient)
    return std::nullopt;
  return Line{variables[0], *next - *offset, *offset};
}

Declarer::Declarer(Json program, Symbols& symbols) : symbols_(symbols) {
  for (const auto& [name, range] : program["range_constraints"].members()) ranges_.emplace(name, range);
}

Dimension Declarer::dimension_of(Json size) {
  const std::shared_ptr<const Expression> formula = symbols_.read_size(size);
  if (formula->variables().empty()) {
    const int64_t fixed = formula->integer({}).value_or(0);
    return {fixed, fixed, fixed};
  }
  const std::optional<Json> hint = size["as_expr"].find("hint");
  Dimension dimension{.example = hint ? (*hint)["as_int"].integer() : -1, .formula = formula->text(symbols_.names())};
  const std::optional<Line> line = Line::of(*formula);
  const auto range = line ? ranges_.find(symbols_.names()[line->variable]) : ranges_.end();
  if (range == ranges_.end()) return dimension;
  const std::optional<Json> least = range->second.find("min_val");
  const std::optional<Json> most = range->second.find("max_val");
  // An export assumes that a size is at least 2, but PyTorch runs it for 1 as well.
  dimension.min = least ? saturated(line.value(), least->integer() == 2 ? 1 : least->integer()) : -INT64_MAX;
  if (most) dimension.max = saturated(line.value(), most->integer());
  return dimension;
}

Declaration Declarer::declare(Json argument, const Scope& scope, std::string name) {
  Declaration declaration{.name = std::move(name), .kind = Declaration::Kind::Constant};
  const std::optional<std::string_view> value = name_in(argument);
  if (!value) return declaration;
  const std::string_view kind = argument.choice().key;
  const std::optional<Json> meta = scope.meta_of(*value);
  if (!meta && (kind == "as_tensor" || kind == "as_sym_int"))
    refuse_as_corrupt("it does not describe ", in_quotes(*value));
  declaration.kind = kind == "as_tensor" ? Declaration::Kind::Tensor : Declaration::Kind::Number;
  if (kind == "as_tensor") {
    declaration.dtype = read_dtype(meta.value()["dtype"]);
    for (const Json size : meta.value()["sizes"].items()) {
      Dimension& dimension = declaration.shape.emplace_back(dimension_of(size));
      dimension.min = std::max<int64_t>(dimension.min, 0);
    }
  } else if (kind == "as_sym_int") {
    declaration.dtype = c10::kLong;
    declaration.shape.push_back(dimension_of(meta.value()));
  } else {
    declaration.dtype = kind == "as_sym_bool" ? c10::kBool : c10::kDouble;
  }
  return declaration;
}

}  // namespace wick::detail
