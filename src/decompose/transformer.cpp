// The two fused operators that are all that a transformer encoder exported from Python calls.
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>

#include <array>
#include <cmath>
#include <limits>

#include "decompose/decomposition.h"

namespace wick::detail {
namespace {

using at::Tensor;

/// A linear layer or a norm, from a weight and the bias that follows it among the arguments.
struct Affine {
  const Tensor& weight;
  const Tensor& bias;

  Tensor operator()(const Tensor& x) const { return at::linear(x, weight, bias); }
};

Affine read_linear(Arguments pair, int64_t in, int64_t out) {
  return {ordinary_real(pair[0], {out, in}), ordinary_real(pair[1], {out})};
}

Affine read_norm(Arguments pair, int64_t width) {
  return {ordinary_real(pair[0], {width}), ordinary_real(pair[1], {width})};
}

enum class MaskType : uint8_t { Attention, Padding, Full };

class MultiHeadAttention {
 public:
  /// `settings` are the width, the heads and the two linear layers, which both operators list in that order.
  MultiHeadAttention(const Tensor& x, Arguments settings, const c10::IValue& mask, const c10::IValue& mask_type)
      : batch_(x.size(0)),
        length_(x.size(1)),
        width_(x.size(2)),
        heads_(settings[1].toInt()),
        split_(read_linear(settings.slice(2), width_, 3 * width_)),
        merge_(read_linear(settings.slice(4), width_, width_)) {
    ops::require(settings[0].toInt() == width_ && heads_ > 0 && width_ % heads_ == 0, "the sizes do not match");
    if (!mask.isNone()) read_mask(mask, mask_type);
  }

  /// The result, and each head's weights.
  std::pair<Tensor, Tensor> operator()(const Tensor& query, const Tensor& key, const Tensor& value) const {
    const auto [q, k, v] = project({query, key, value});
    Tensor scores = q.matmul(k.transpose(2, 3)).mul(1 / std::sqrt(static_cast<double>(q.size(3))));
    if (mask_.defined()) scores = scores.masked_fill(hidden(), -std::numeric_limits<double>::infinity());
    // A row that is wholly masked becomes NaN, as in eager. scaled_dot_product_attention would give zeros.
    const Tensor weights = scores.softmax(-1);
    return {merge_(weights.matmul(v).transpose(1, 2).contiguous().view({batch_, length_, width_})), weights};
  }

 private:
  void read_mask(const c10::IValue& mask, const c10::IValue& type) {
    ops::require(type.isInt() && type.toInt() >= 0 && type.toInt() <= static_cast<int64_t>(MaskType::Full));
    mask_type_ = static_cast<MaskType>(type.toInt());
    const at::DimVector sizes = mask_type_ == MaskType::Full
                                    ? at::DimVector{batch_, heads_, length_, length_}
                                    : at::DimVector{mask_type_ == MaskType::Padding ? batch_ : length_, length_};
    mask_ = ordinary(mask, std::ssize(sizes));
    ops::require(mask_.sizes().equals(sizes), "the sizes do not match");
  }

  /// Eager does not add a real mask: it hides every key whose element is not zero.
  [[nodiscard]] Tensor hidden() const {
    const Tensor flags = mask_.to(at::kBool);
    return mask_type_ == MaskType::Padding ? flags.unsqueeze(1).unsqueeze(1) : flags;
  }

  [[nodiscard]] std::array<Tensor, 3> project(std::array<Tensor, 3> parts) const {
    const bool is_self_attention = parts[0].is_same(parts[1]) && parts[0].is_same(parts[2]);
    const Tensor all = is_self_attention ? split_(parts[0].contiguous()) : Tensor();
    int64_t start = 0;
    for (Tensor& part : parts) {
      part = is_self_attention ? all.narrow(2, start, width_)
                               : at::linear(part.contiguous(), split_.weight.narrow(0, start, width_),
                                            split_.bias.narrow(0, start, width_));
      part = part.view({batch_, length_, heads_, width_ / heads_}).transpose(1, 2);
      start += width_;
    }
    return parts;
  }

  int64_t batch_, length_, width_, heads_;
  Affine split_, merge_;
  Tensor mask_;
  MaskType mask_type_ = MaskType::Full;
};

torch::jit::Stack multi_head_attention(Arguments args) {
  const Tensor& query = ordinary_real(args[0], 3);
  const Tensor& key = ordinary_real(args[1], {query.size(0), query.size(1), query.size(2)});
  const Tensor& value = ordinary_real(args[2], {query.size(0), query.size(1), query.size(2)});
  require_dtype_of(query, args.slice(0, 9));
  const bool needs_weights = args[10].toBool();
  const bool averages_weights = args[11].toBool();
  const auto [result, weights] = MultiHeadAttention(query, args.slice(3), args[9], args[12])(query, key, value);
  if (!needs_weights) return {result, Tensor()};
  return {result, averages_weights ? weights.mean(1) : weights};
}

torch::jit::Stack encoder_layer(Arguments args) {
  const Tensor& source = ordinary_real(args[0], 3);
  require_dtype_of(source, args.slice(0, 18));
  const int64_t width = source.size(2);
  const MultiHeadAttention attention(source, args.slice(1), args[18], args[19]);
  const bool uses_gelu = args[7].toBool();
  const bool norms_first = args[8].toBool();
  const double epsilon = args[9].toDouble();
  const Affine first_norm = read_norm(args.slice(10), width);
  const Affine second_norm = read_norm(args.slice(12), width);
  const Affine expand = read_linear(args.slice(14), width, ordinary_real(args[14], 2).size(0));
  const Affine contract = read_linear(args.slice(16), expand.weight.size(0), width);

  const auto with_residual = [&](const Tensor& x, const Affine& norm, const auto& block) {
    const auto normed = [&](const Tensor& y) { return at::layer_norm(y, {width}, norm.weight, norm.bias, epsilon); };
    return norms_first ? block(normed(x)).add(x) : normed(block(x).add(x));
  };
  const Tensor attended = with_residual(source, first_norm, [&](const Tensor& x) { return attention(x, x, x).first; });
  return {with_residual(attended, second_norm,
                        [&](const Tensor& x) { return contract(uses_gelu ? at::gelu(expand(x)) : expand(x).relu()); })};
}

constexpr auto kTransformerDecompositions = std::to_array<Decomposition>({
    {"_native_multi_head_attention", multi_head_attention},
    {"_transformer_encoder_layer_fwd", encoder_layer},
});

}  // namespace

std::span<const Decomposition> transformer_decompositions() { return kTransformerDecompositions; }

}  // namespace wick::detail
