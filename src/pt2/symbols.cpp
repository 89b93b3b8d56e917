#include "pt2/symbols.h"

#include "pt2/enumerations.h"
#include "pt2/errors.h"
#include "pt2/formula_parser.h"
#include "pt2/payloads.h"

namespace wick::detail {

int32_t Symbols::variable(std::string_view name) {
  const auto [known, is_new] = variables_.try_emplace(name, names_.size());
  if (is_new) names_.emplace_back(name);
  return known->second;
}

std::shared_ptr<const Expression> Symbols::read_size(Json size) {
  if (const std::optional<Json> fixed = size.find("as_int")) {
    std::shared_ptr<const Expression>& known = integers_[fixed->integer()];
    return known != nullptr ? known : known = std::make_shared<Expression>(fixed->integer());
  }
  const std::string_view text = size["as_expr"]["expr_str"].text();
  std::shared_ptr<const Expression>& known = formulas_[text];
  const auto resolve = [&](std::string_view name) { return variable(name); };
  return known != nullptr ? known : known = std::make_shared<Expression>(parse_formula(text, resolve));
}

DeclaredTensor Symbols::read_tensor(Json meta) {
  DeclaredTensor tensor{read_dtype(meta["dtype"])};
  for (const Json size : meta["sizes"].items()) tensor.sizes.push_back(read_size(size));
  for (const Json stride : meta["strides"].items()) tensor.strides.push_back(read_size(stride));
  if (tensor.sizes.size() != tensor.strides.size())
    refuse_as_corrupt("a tensor has another number of strides than sizes");
  if (tensor.sizes.size() > kMostDimensions) refuse("a tensor has more than ", kMostDimensions, " dimensions");
  return tensor;
}

}  // namespace wick::detail
