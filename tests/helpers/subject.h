// A compiled function that remembers its eager self, for tests that read:
//
//   auto fast = test::compile(f);
//   CHECK_THAT(fast, MatchesEagerOn(x, y));
//   CHECK(fast.stats().compiles == 1);
#pragma once

#include <wick/wick.h>

#include <catch2/matchers/catch_matchers_templated.hpp>
#include <functional>
#include <ostream>
#include <tuple>

#include "helpers/compare.h"

namespace wick::test {

using Unary = std::function<at::Tensor(const at::Tensor&)>;
using Binary = std::function<at::Tensor(const at::Tensor&, const at::Tensor&)>;

template <class F>
struct Subject : Compiled<F> {
  Subject(F f, Options options) : Compiled<F>(f, std::move(options)), original(std::move(f)) {}

  /// Whether each call has launched this many kernels, where kernels are generated at all.
  [[nodiscard]] bool launches_per_call(int64_t kernels) const {
    const Stats stats = this->stats();
    return generates_code() ? stats.kernel_launches == kernels * stats.calls && stats.reference_runs == 0
                            : stats.reference_runs == stats.graph_runs;
  }
  /// Whether no graph has run on the reference backend, where kernels are generated at all.
  [[nodiscard]] bool avoids_reference() const { return this->stats().reference_runs == 0 || !generates_code(); }

  /// One graph for each call, with no break and no fallback.
  [[nodiscard]] bool is_whole() const {
    const Stats stats = this->stats();
    return stats.graph_runs == stats.calls && stats.graph_breaks == 0 && stats.fallback_ops == 0 && avoids_reference();
  }

  friend std::ostream& operator<<(std::ostream& out, const Subject& subject) {
    return out << subject.stats() << '\n' << subject.explain();
  }

  mutable F original;
};

template <class F>
Subject<F> compile(F f, Options options = {}) {
  return {std::move(f), std::move(options)};
}

inline void append_to(Tensors& all, const at::Tensor& tensor) { all.push_back(tensor); }
inline void append_to(Tensors& all, const Tensors& tensors) { all.insert(all.end(), tensors.begin(), tensors.end()); }
inline void append_to(Tensors& /*all*/, const auto& /*other*/) {}
template <class... Ts>
void append_to(Tensors& all, const std::tuple<Ts...>& tuple) {
  std::apply([&](const auto&... items) { (append_to(all, items), ...); }, tuple);
}

/// Calls both forms on copies of the arguments, and compares the results and the arguments afterwards.
template <class... Args>
class MatchesEagerOn : public Catch::Matchers::MatcherGenericBase {
 public:
  explicit MatchesEagerOn(Args... args) : args_(std::move(args)...) {}

  template <class F>
  bool match(const Subject<F>& subject) const {
    const Tensors expected = outcome([&](auto&... args) { return detail::call_model(subject.original, args...); });
    difference_ = difference(outcome(subject), expected);
    return difference_.empty();
  }

 private:
  // NOLINTNEXTLINE(misc-override-with-different-visibility): Catch2's two bases disagree on it
  [[nodiscard]] std::string describe() const override { return "matches eager. " + difference_; }
  [[nodiscard]] Tensors outcome(const auto& function) const {
    Tensors originals;
    append_to(originals, args_);
    Tensors all = copy_with_aliasing(originals);
    std::tuple<Args...> args = args_;
    size_t next = 0;
    const auto replace = [&]<class T>(T& arg) {
      if constexpr (std::is_same_v<T, at::Tensor>) arg = all[next++];
      if constexpr (std::is_same_v<T, Tensors>) {
        for (at::Tensor& tensor : arg) tensor = all[next++];
      }
    };
    std::apply([&](auto&... each) { (replace(each), ...); }, args);
    append_to(all, std::apply(function, args));
    return all;
  }

  std::tuple<Args...> args_;
  mutable std::string difference_;
};

}  // namespace wick::test
