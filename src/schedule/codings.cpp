#include "schedule/codings.h"

namespace wick::schedule {
namespace {

using ir::WeightFormat;

// With fewer, encoding the left operand costs more than the faster tiles gain.
constexpr int64_t kLeastPairDepth = 32;
constexpr int64_t kLeastEncodedColumns = 32;
// Smaller weights stay in the first cache, and take a microsecond in any format.
constexpr int64_t kLeastRoundedElements = 1 << 13;
// Up to so many, widening halves costs more than reading them saves.
constexpr int64_t kMostCachedElements = 1 << 18;
// The last layer of a language model is far wider than deep, and its errors go straight into the result.
constexpr int64_t kOutputLayerShape = 4;

/// Of a right operand whose sizes are constants.
struct WeightShape {
  explicit WeightShape(const ir::Product& product)
      : taps(product.form.taps()),
        depth(product.right.layout.sizes[product.right.layout.rank() - 2].hint() / taps),
        columns(product.right.layout.sizes.back().hint()),
        padded_depth((depth + WeightFormat::kRotation - 1) / WeightFormat::kRotation * WeightFormat::kRotation) {}

  [[nodiscard]] bool repays_encoding() const { return columns * taps >= kLeastEncodedColumns; }
  [[nodiscard]] bool suits_pairs(const Target& target) const {
    return target.extensions.has_bf16_dots && depth >= kLeastPairDepth && repays_encoding();
  }
  /// As measured, in percent of the time of f32 tiles, with encoding a row as three vectors of columns.
  [[nodiscard]] bool suits_groups(const Target& target, int64_t padded) const {
    constexpr int64_t kTilePercent = 50;
    return padded * (kTilePercent * columns * taps + 300 * target.lanes()) <= 95 * depth * columns * taps;
  }

  [[nodiscard]] WeightFormat pairs() const { return {.coding = Coding::Pairs, .taps = taps}; }
  /// With the largest group that needs no further padding.
  [[nodiscard]] WeightFormat groups(Coding coding, int64_t most) const {
    while (padded_depth % most != 0) most -= WeightFormat::kRotation;
    return {.coding = coding, .taps = taps, .group = most};
  }
  [[nodiscard]] WeightFormat integers() const {
    constexpr int64_t kGrain = WeightFormat::kRotation / 2;
    const int64_t count = (depth - 1) / WeightFormat::kLargestGroup + 1;
    return {.coding = Coding::Integers, .taps = taps, .group = ((depth - 1) / (count * kGrain) + 1) * kGrain};
  }

  int64_t taps;
  int64_t depth;
  int64_t columns;
  int64_t padded_depth;
};

WeightFormat format_in_groups(const ir::Program& program, const WeightShape& shape, Role role) {
  const bool wants_nibbles = program.precision == Coding::Nibbles && role != Role::OutputLayer;
  if (wants_nibbles && role != Role::BesideWider) return shape.groups(Coding::Nibbles, WeightFormat::kRotation);
  // Beside nibbles, it takes their encoding of the left operand. Otherwise larger groups are faster, where the
  // activations have the bits for them.
  constexpr int64_t kMostByteGroup = 192;
  if (program.target.has_byte_dots())
    return shape.groups(Coding::Bytes, wants_nibbles ? WeightFormat::kRotation : kMostByteGroup);
  // Decoding is bound by memory, so there short sums would cost accuracy and gain nothing.
  const bool is_short = wants_nibbles || !program.has_output_layer;
  return shape.groups(is_short ? Coding::ShortBytes : Coding::Bytes, WeightFormat::kRotation);
}

bool is_step(Role role) { return role != Role::InRecurrence && role != Role::InAttention; }

}  // namespace

bool looks_like_output_layer(const ir::Product& last) {
  const WeightShape shape(last);
  return last.form.taps() == 1 && shape.columns > kOutputLayerShape * shape.depth;
}

WeightFormat exact_format(const ir::Program& program, const ir::Product& product, Role role) {
  const ir::ProductForm& form = product.form;
  const WeightShape shape(product);
  if (!is_step(role) || ir::plain_coding(form.left_values) != form.right.coding) return form.right;
  if (form.right.coding == Coding::BF16 && shape.suits_pairs(program.target)) return shape.pairs();
  const bool cannot_saturate = form.has_seven_bits || program.target.has_byte_dots();
  if (form.right.coding != Coding::I8 || !cannot_saturate) return form.right;
  const WeightFormat integers = shape.integers();
  return shape.suits_groups(program.target, integers.groups_in(shape.depth) * integers.group) ? integers : form.right;
}

std::optional<WeightFormat> rounding_format(const ir::Program& program, const ir::Product& product, Role role) {
  const Coding stored = product.form.right.coding;
  const WeightShape shape(product);
  // Weights that their owner has quantised compute what they say.
  if (program.precision == Coding::F32 || stored == Coding::I8 || role == Role::InAttention ||
      shape.depth * shape.taps * shape.columns < kLeastRoundedElements) {
    return std::nullopt;
  }
  if (has_groups(program.precision) && is_step(role) && shape.suits_groups(program.target, shape.padded_depth))
    return format_in_groups(program, shape, role);
  if (stored != Coding::F32) return std::nullopt;
  if (is_step(role) && shape.suits_pairs(program.target)) return shape.pairs();
  const bool is_thin_and_cached =
      has_groups(program.precision) && is_step(role) && shape.depth * shape.columns <= kMostCachedElements;
  return product.form.window || is_thin_and_cached ? std::nullopt : std::optional(WeightFormat{Coding::BF16});
}

}  // namespace wick::schedule
