// wick makes LibTorch code faster with one line:
//
//   auto fast = wick::compile(model);
//   torch::Tensor y = fast(x);  // what model(x) returns, sooner
#pragma once

#include <wick/controls.h>
#include <wick/detail/call.h>
#include <wick/error.h>
#include <wick/load.h>
#include <wick/log.h>
#include <wick/options.h>
#include <wick/report.h>

#include <functional>
#include <memory>
#include <utility>

namespace wick {

/// A function whose tensor work is compiled. Copies share the function and its cache. Every member is thread-safe.
template <class F>
class Compiled : public Controls {
 public:
  explicit Compiled(F f, Options options = {}) : callable_(std::make_shared<F>(std::move(f))) {
    function_ = detail::make_function(std::move(options), [f = callable_] { return detail::weights_of(*f); });
    if constexpr (detail::ScriptModule<F>) detail::attach_script(*function_, *callable_);
  }

  /// Returns f(args...), or f->forward(args...) for a module.
  template <class... Args>
  decltype(auto) operator()(Args&&... args) const {
    return traced([&]() -> decltype(auto) { return detail::forward(*callable_, std::forward<Args>(args)...); },
                  args...);
  }

  /// Returns g(args...), with this function's cache and weights. It serves a module's other methods.
  template <class G, class... Args>
  decltype(auto) run(G&& g, Args&&... args) const {
    const auto body = [&]() -> decltype(auto) { return std::invoke(std::forward<G>(g), std::forward<Args>(args)...); };
    if constexpr (detail::ScriptModule<F>) {
      const detail::ScriptScope scope;
      return traced(body, args...);
    } else {
      return traced(body, args...);
    }
  }

 private:
  template <class Body, class... Args>
  decltype(auto) traced(const Body& body, const Args&... args) const {
    detail::Call call(*function_);
    (detail::add_arguments(call, args), ...);
    return detail::finish_after(call, body);
  }

  std::shared_ptr<F> callable_;
};

/// Wraps a callable, a torch::nn module (its holder or a shared_ptr) or a torch::jit::Module.
template <class F>
[[nodiscard]] Compiled<F> compile(F f, Options options = {}) {
  return Compiled<F>(std::move(f), std::move(options));
}

/// Runs the pending tensor work now. Does nothing outside a compiled call.
WICK_API void graph_break();

/// Runs the pending tensor work, then returns f() without tracing it.
template <class F>
decltype(auto) eager(F&& f) {
  const detail::EagerScope scope;
  return std::invoke(std::forward<F>(f));
}

}  // namespace wick
