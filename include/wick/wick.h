// wick makes LibTorch code faster with one line:
//
//   auto fast = wick::compile(model);
//   torch::Tensor y = fast(x);  // what model(x) returns, sooner
#pragma once

#include <wick/controls.h>
#include <wick/detail/model.h>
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
  static_assert(!std::is_convertible_v<F, std::filesystem::path>,
                "wick::compile takes a function or a module, and wick::load takes a file.");
  static constexpr bool kIsScript = detail::ScriptModule<detail::ModelOf<F>>;

 public:
  explicit Compiled(F f, Options options = {}) : callable_(std::make_shared<F>(std::move(f))) {
    if (detail::is_null(*callable_)) throw Error("wick::compile was given a null pointer or an empty module");
    function_ =
        detail::make_function(std::move(options), [f = callable_] { return detail::weights_of(detail::model_of(*f)); });
    if constexpr (kIsScript) detail::attach_script(*function_, detail::model_of(*callable_));
  }

  /// Returns f(args...), or for a module its forward(args...). TorchScript also takes Keywords.
  template <class... Args>
  decltype(auto) operator()(Args&&... args) const {
    return traced([&]() -> decltype(auto) { return detail::call_model(*callable_, std::forward<Args>(args)...); },
                  args...);
  }
  /// For TorchScript's arguments in braces.
  decltype(auto) operator()(std::initializer_list<c10::IValue> stack) const
    requires kIsScript
  {
    return (*this)(detail::ScriptArguments(stack));
  }
  decltype(auto) operator()(detail::ScriptArguments stack, const Keywords& keywords) const
    requires kIsScript
  {
    return operator()<detail::ScriptArguments, const Keywords&>(std::move(stack), keywords);
  }
  /// For a list of tensors in braces.
  template <std::same_as<at::Tensor> T>
  decltype(auto) operator()(std::initializer_list<T> tensors) const
    requires(!kIsScript)
  {
    return (*this)(std::vector<T>(tensors));
  }

  /// The same calls, spelt as a module's. A Sequential or an AnyModule may be told its `Result`.
  template <class Result = void, class... Args>
  decltype(auto) forward(Args&&... args) const {
    if constexpr (std::is_void_v<Result>) {
      return (*this)(std::forward<Args>(args)...);
    } else {
      return traced([&] { return detail::model_of(*callable_).template forward<Result>(std::forward<Args>(args)...); },
                    args...);
    }
  }
  decltype(auto) forward(std::initializer_list<c10::IValue> stack) const
    requires kIsScript
  {
    return (*this)(stack);
  }
  decltype(auto) forward(detail::ScriptArguments stack, const Keywords& keywords) const
    requires kIsScript
  {
    return (*this)(std::move(stack), keywords);
  }
  template <std::same_as<at::Tensor> T>
  decltype(auto) forward(std::initializer_list<T> tensors) const
    requires(!kIsScript)
  {
    return (*this)(tensors);
  }
  Compiled* operator->() { return this; }
  const Compiled* operator->() const { return this; }

  /// Returns g(args...), with this function's cache and weights. It serves a module's other methods.
  template <class G, class... Args>
  decltype(auto) run(G&& g, Args&&... args) const {
    const auto body = [&]() -> decltype(auto) { return std::invoke(std::forward<G>(g), std::forward<Args>(args)...); };
    if constexpr (kIsScript) {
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

/// Wraps a callable, a torch::nn module, its holder, an AnyModule or a torch::jit::Module. A module may also come as a
/// pointer of any kind or a std::ref, and whoever owns it must then keep it alive.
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
