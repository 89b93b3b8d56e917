// Scatters that combine what lands on one element.
#include <cmath>
#include <vector>

#include "native/support.h"

namespace wick::native {
namespace {

struct Walk {
  int64_t count;
  int64_t target;  // The steps.
  int64_t offset;
  int64_t value;
};

struct Spacing {
  [[nodiscard]] int64_t operator()(int64_t position) const {
    return static_cast<int64_t>(std::min(static_cast<uint64_t>(position), last)) * stride;
  }

  uint64_t last;
  int64_t stride;
};

template <Accumulation kKind, class T>
T accumulated(T total, T x) {
  if (kKind == Accumulation::Last) return x;
  if (kKind == Accumulation::Sum) return static_cast<Wrapping<T>>(total) + static_cast<Wrapping<T>>(x);
  if (kKind == Accumulation::Product) return static_cast<Wrapping<T>>(total) * static_cast<Wrapping<T>>(x);
  return std::isnan(x) || (kKind == Accumulation::Greatest ? x > total : x < total) ? x : total;
}

template <Accumulation kKind, class T>
WICK_VECTORISED void accumulate_row(int64_t count, T* __restrict target, const T* __restrict values) {
  for (int64_t i = 0; i < count; ++i) target[i] = accumulated<kKind>(target[i], values[i]);
}

/// There are at least two walks.
template <Accumulation kKind, class T>
WICK_VECTORISED void accumulate(std::span<const Walk> walks, Spacing spacing, T* target, const int64_t* offsets,
                                const T* values) {
  const Walk outer = walks[0];
  const Walk inner = walks[1];
  const bool has_rows = inner.offset == 0 && inner.target == 1 && inner.value == 1;
  for (int64_t step = 0; step < outer.count; ++step) {
    T* to = target + step * outer.target;
    const int64_t* places = offsets + step * outer.offset;
    const T* from = values + step * outer.value;
    if (walks.size() > 2) {
      accumulate<kKind>(walks.subspan(1), spacing, to, places, from);
    } else if (has_rows) {
      accumulate_row<kKind>(inner.count, to + spacing(*places), from);
    } else {
      for (int64_t i = 0; i < inner.count; ++i) {
        T& total = to[i * inner.target + spacing(places[i * inner.offset])];
        total = accumulated<kKind>(total, from[i * inner.value]);
      }
    }
  }
}

template <Accumulation kKind, class T>
void accumulate_all(const Arguments& arguments) {
  constexpr int64_t kBand = 64;  // Of neighbouring elements, which one thread keeps to itself.
  const std::span<const Callee::Tensor> operands = arguments.operands;
  std::vector<Walk> walks{{1, 0, 0, 0}};
  for (int axis = 0; axis < operands[0].layout.rank(); ++axis) {
    const auto stride = [&](int which) { return operands[which].layout.strides[axis].hint(); };
    if (extent(operands[0], axis) > 1) walks.push_back({extent(operands[0], axis), stride(0), stride(1), stride(2)});
  }
  if (walks.size() == 1) walks.push_back(walks[0]);
  const auto moving = std::ranges::find_if(walks, [](const Walk& walk) { return walk.target != 0; });
  const size_t cut = moving == walks.end() ? 0 : moving - walks.begin();
  const Walk whole = walks[cut];
  const int64_t unit = whole.target < kBand ? kBand : 1;
  share_out(arguments, (whole.count + unit - 1) / unit, operands[0].layout.numel().hint(),
            [&](int64_t first, int64_t end) {
              std::vector<Walk> part = walks;
              first *= unit;
              part[cut].count = std::min(end * unit, whole.count) - first;
              accumulate<kKind, T>(part, {static_cast<uint64_t>(arguments.numbers[1]), arguments.numbers[2]},
                                   elements<T>(operands[0]) + first * whole.target,
                                   elements<int64_t>(operands[1]) + first * whole.offset,
                                   elements<T>(operands[2]) + first * whole.value);
            });
}

}  // namespace

constinit const Loop kAccumulate([](const Arguments& arguments) {
  with_type(arguments.operands[0].layout.dtype, [&]<class T>(T) {
    using enum Accumulation;
    switch (static_cast<Accumulation>(arguments.numbers[0])) {
      case Sum: return accumulate_all<Sum, T>(arguments);
      case Product: return accumulate_all<Product, T>(arguments);
      case Greatest: return accumulate_all<Greatest, T>(arguments);
      case Last: return accumulate_all<Last, T>(arguments);
      case Least: return accumulate_all<Least, T>(arguments);
    }
  });
});

}  // namespace wick::native
