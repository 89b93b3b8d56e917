#include "operator_cases.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>

namespace wick::test {
namespace {

using Sizes = std::vector<int64_t>;

constexpr std::array<std::string_view, 7> kOperandNames{"a", "b", "c", "mask", "index", "row", "channel"};

bool one_in(uint32_t count, std::mt19937& random) { return random() % count == 0; }

template <class Items>
auto pick(const Items& items, std::mt19937& random) {
  return items[random() % items.size()];
}

bool mentions(std::string_view text, std::string_view name) {
  const auto is_letter = [&](size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + name.size())) return true;
  }
  return false;
}

std::vector<double> extreme_reals(at::ScalarType dtype) {
  switch (dtype) {
    case at::kHalf: return {65504, 0x1p-14, 0x1p-24, 300, 20};
    case at::kBFloat16: return {0x1.FEp127, 0x1p-126, 3e9, 1e19, 300, 88, 20};
    case at::kFloat: return {0x1.FFFFFEp127, 0x1p-126, 0x1p-149, 3e9, 1e19, 300, 88, 20, 0x1p23 + 1};
    default: return {std::numeric_limits<double>::max(), 0x1p-1022, 0x1p-1074, 3e9, 1e19, 1e40, 700, 20, 0x1p52 + 1};
  }
}

class Maker {
 public:
  Maker(const Sample& sample, const Case& drawn) : sample_(sample), case_(drawn) {}

  at::Tensor make(std::string_view name) {
    // The layout has its own generator, so that other sizes get the same layout.
    layout_.seed(case_.seed + name[0] * name.size());
    values_.seed(layout_());
    const Sizes& sizes = case_.sizes;
    if (name == "b") {
      const bool is_mixed = !case_.is_plain && one_in(2, layout_);
      const at::ScalarType dtype = is_mixed ? pick(kDtypes, layout_) : case_.dtype;
      return tensor(broadcastable(), dtype, /*may_divide=*/true);
    }
    if (name == "mask") return tensor(broadcastable(), at::kBool);
    if (name == "index") return positions();
    if (name == "row") return weights(sizes.empty() ? 1 : sizes.back());
    if (name == "channel") return weights(sizes.size() < 2 ? 1 : sizes[1]);
    return tensor(sizes, case_.dtype);
  }

 private:
  Sizes broadcastable() {
    if (case_.is_plain || one_in(2, layout_)) return case_.sizes;
    Sizes sizes(case_.sizes.begin() + static_cast<int64_t>(layout_() % (case_.sizes.size() + 1)), case_.sizes.end());
    for (int64_t& size : sizes) size = one_in(3, layout_) ? 1 : size;
    return sizes;
  }

  /// Eager's kernels for one norm disagree on whether an infinite weight gives NaN.
  at::Tensor weights(int64_t count) {
    at::Tensor vector = tensor({count}, case_.dtype);
    at::empty({0}, vector.options()).set_(vector.storage()).nan_to_num_(NAN, 1, -1);
    return vector;
  }

  at::Tensor positions() {
    Sizes all(1 + layout_() % 3);
    std::iota(all.rbegin(), all.rend(), 0);
    if (one_in(8, layout_)) all[0] = one_in(2, layout_) ? 100 : -100;
    return at::tensor(all).to(one_in(4, layout_) ? at::kInt : at::kLong);
  }

  at::Tensor reals(int64_t count, at::ScalarType dtype) {
    // Where a quotient overflows, eager's remainder is NaN in its vector loop and a number in its scalar loop.
    const bool may_overflow = sample_.match < Match::Formula && sample_.name != "remainder" && sample_.name != "fmod";
    std::vector<double> special{0, 1, NAN, INFINITY};
    if (may_overflow) std::ranges::copy(extreme_reals(dtype), std::back_inserter(special));
    // Where elements are combined, many NaNs would leave nothing else.
    const uint32_t rarity = sample_.match >= Match::Shares ? count / 3 + 1 : 2;
    std::vector<double> all(count);
    for (double& value : all) {
      value = static_cast<double>(values_()) * 0x1p-32 * 6;
      if (one_in(4, values_)) value = std::round(value * 2) / 2;
      if (case_.has_special_values && one_in(rarity, values_)) value = pick(special, values_);
      if (one_in(2, values_)) value = -value;
    }
    return at::tensor(all, at::kDouble).to(dtype);
  }

  at::Tensor integers(int64_t count, at::ScalarType dtype, bool may_divide) {
    const auto greatest = static_cast<int64_t>(UINT64_MAX >> (65 - 8 * at::elementSize(dtype)));
    // Eager's truncating division of the least integer by -1 raises a signal.
    const bool may_trap = mentions(sample_.text, "trunc") || sample_.name == "fmod";
    const std::array<int64_t, 8> special{greatest, -greatest, may_trap ? 1 : -greatest - 1, greatest / 3, 31, 32,
                                         63,       64};
    const bool has_special = case_.has_special_values && sample_.match < Match::Shares;
    const bool avoids_zero = may_divide && !one_in(4, values_);
    Sizes all(count);
    for (int64_t& value : all) {
      value = static_cast<int64_t>(values_() % 19) - 9;
      if (has_special && one_in(2, values_)) value = pick(special, values_);
      if (dtype == at::kBool) value &= 1;
      if (avoids_zero && dtype != at::kBool && value == 0) value = 1;
    }
    return at::tensor(all).to(dtype);
  }

  /// Axes from the innermost out: contiguous, channels-last or any.
  Sizes axis_order(size_t rank) {
    Sizes order(rank);
    std::iota(order.rbegin(), order.rend(), 0);
    if (case_.is_plain || rank < 2 || one_in(3, layout_)) return order;
    if (rank > 3 && one_in(2, layout_)) {
      std::rotate(order.begin(), order.end() - 2, order.end() - 1);
    } else {
      for (size_t i = 1; i < rank; ++i) std::swap(order[i], order[layout_() % (i + 1)]);
    }
    return order;
  }

  at::Tensor tensor(const Sizes& sizes, at::ScalarType dtype, bool may_divide = false) {
    const bool is_dense = case_.is_plain || !one_in(3, layout_);
    const int64_t offset = is_dense ? 0 : 3;
    Sizes strides(sizes.size());
    int64_t span = 1;
    for (const int64_t axis : axis_order(sizes.size())) {
      if (!is_dense && one_in(5, layout_)) continue;  // Expanded.
      if (!is_dense && one_in(3, layout_)) span = one_in(2, layout_) ? span * 2 : span + 1;
      strides[axis] = span;
      span *= std::max<int64_t>(sizes[axis], 1);
    }
    const int64_t count = offset + span;
    return (at::isFloatingType(dtype) ? reals(count, dtype) : integers(count, dtype, may_divide))
        .as_strided(sizes, strides, offset);
  }

  const Sample& sample_;
  const Case& case_;
  std::mt19937 layout_;
  std::mt19937 values_;
};

}  // namespace

Case draw_case(at::ScalarType dtype, std::mt19937& random) {
  Case drawn{dtype, Sizes(pick(std::array{0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5}, random))};
  for (int64_t& size : drawn.sizes) size = pick(std::array{1, 1, 2, 3, 4, 4, 6}, random);
  if (!drawn.sizes.empty()) {
    if (one_in(2, random)) drawn.sizes[random() % drawn.sizes.size()] = pick(std::array{8, 17, 67}, random);
    if (one_in(16, random)) drawn.sizes[random() % drawn.sizes.size()] = 0;
  }
  drawn.has_special_values = one_in(2, random);
  drawn.seed = random();
  return drawn;
}

Tensors make_operands(const Sample& sample, const Case& drawn) {
  Maker maker(sample, drawn);
  Tensors operands;
  for (const std::string_view name : kOperandNames)
    operands.push_back(mentions(sample.text, name) ? maker.make(name) : at::Tensor());
  return operands;
}

std::string describe(const Tensors& operands) {
  std::string text;
  for (size_t i = 0; i < operands.size(); ++i) {
    const at::Tensor& operand = operands[i];
    if (operand.defined())
      text += c10::str(kOperandNames[i], ": ", operand.scalar_type(), operand.sizes(), operand.strides(), " ");
  }
  return text;
}

}  // namespace wick::test
