// What the templates of wick.h need from the library. Nothing here is for direct use.
#pragma once

#include <ATen/core/Tensor.h>
#include <wick/detail/export.h>
#include <wick/options.h>
#include <wick/report.h>

#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace torch::nn {
class Module;
}
namespace torch::jit {
struct Module;
}

namespace wick::detail {

class Function;
class Session;

/// The tensors that a module owns.
struct Weights {
  std::vector<at::Tensor> parameters{};
  std::vector<at::Tensor> buffers{};
  std::vector<std::string> warnings{};  // About the module, from looking for them.
};

WICK_API std::shared_ptr<Function> make_function(Options options, std::function<Weights()> find_weights);
WICK_API Stats stats(const Function& function);
WICK_API Report explain(const Function& function);
WICK_API void seal(Function& function);
WICK_API void wait(Function& function);
WICK_API void reset(Function& function);
WICK_API Weights script_weights(const torch::jit::Module& module);
WICK_API void attach_script(Function& function, const torch::jit::Module& module);
WICK_API c10::IValue forward_script(torch::jit::Module& module, std::vector<c10::IValue> arguments);

/// Traces the current thread from construction until finish().
class WICK_API Call {
 public:
  explicit Call(Function& function);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  void add_argument(const at::Tensor& tensor);
  /// Runs the pending work and stops tracing. Does nothing the second time.
  void finish();
  void finish_after_error();

 private:
  Session* session_ = nullptr;  // Null if the call runs untraced or joins an outer call.
};

/// Runs the pending work, and stops tracing for its lifetime.
class WICK_API EagerScope {
 public:
  EagerScope();
  EagerScope(const EagerScope&) = delete;
  EagerScope& operator=(const EagerScope&) = delete;
  ~EagerScope();

 private:
  Session* session_;
};

/// Keeps TorchScript from fusing operators where the tracer cannot see them.
class WICK_API ScriptScope {
 public:
  ScriptScope();
  ScriptScope(const ScriptScope&) = delete;
  ScriptScope& operator=(const ScriptScope&) = delete;
  ~ScriptScope();

 private:
  bool was_optimizing_;
};

template <class F>
concept ScriptModule = std::is_class_v<F> && std::is_base_of_v<torch::jit::Module, F>;

template <class F>
concept ModulePointer = requires(F& f) {
  { f.operator->() } -> std::convertible_to<const torch::nn::Module*>;
};

template <class... Ts>
void add_arguments(Call& call, const std::tuple<Ts...>& tuple);

/// Shows the call the tensors inside an argument: itself, or those of an optional, a range, a tuple or an IValue.
template <class T>
void add_arguments(Call& call, const T& value) {
  if constexpr (std::is_base_of_v<at::Tensor, T>) {
    call.add_argument(value);
  } else if constexpr (requires { value.isTensor(), value.toTensor(); }) {
    if (value.isTensor()) call.add_argument(value.toTensor());
  } else if constexpr (requires { value.has_value(), *value; }) {
    if (value.has_value()) add_arguments(call, *value);
  } else if constexpr (std::ranges::forward_range<const T>) {
    using Element = std::ranges::range_value_t<const T>;
    if constexpr (std::is_class_v<Element> && !std::is_same_v<Element, T>) {
      for (const auto& element : value) add_arguments(call, element);
    }
  } else if constexpr (requires { value.first, value.second; }) {
    add_arguments(call, value.first);
    add_arguments(call, value.second);
  }
}

template <class... Ts>
void add_arguments(Call& call, const std::tuple<Ts...>& tuple) {
  std::apply([&](const auto&... elements) { (add_arguments(call, elements), ...); }, tuple);
}

template <class F>
Weights weights_of(F& f) {
  if constexpr (ScriptModule<F>) {
    return script_weights(f);
  } else if constexpr (ModulePointer<F>) {
    return {f->parameters(), f->buffers()};
  } else {
    return {};
  }
}

template <class T>
concept ScriptStack = std::is_same_v<std::remove_cvref_t<T>, std::vector<c10::IValue>>;

/// It depends on F, so that only a program which has a module needs IValue's header.
template <class F>
using ScriptStackFor = std::vector<std::conditional_t<ScriptModule<F>, c10::IValue, void>>;

template <class F, class... Args>
decltype(auto) forward(F& f, Args&&... args) {
  if constexpr (ScriptModule<F>) {
    const auto call = [&](auto&& stack) -> decltype(auto) {
      if constexpr (std::is_same_v<F, torch::jit::Module>) {
        return forward_script(f, std::forward<decltype(stack)>(stack));
      } else {  // It may have a forward() of its own.
        const ScriptScope scope;
        return f.forward(std::forward<decltype(stack)>(stack));
      }
    };
    if constexpr (sizeof...(Args) == 1 && (ScriptStack<Args> && ...)) {
      return call(std::forward<Args>(args)...);
    } else {
      return call(ScriptStackFor<F>{std::forward<Args>(args)...});
    }
  } else if constexpr (ModulePointer<F>) {
    return f->forward(std::forward<Args>(args)...);
  } else {
    return std::invoke(f, std::forward<Args>(args)...);
  }
}

/// Runs `body` and then finishes the call, so that the body's locals are gone and need not be stored.
template <class Body>
decltype(auto) finish_after(Call& call, Body&& body) {
  using Result = std::invoke_result_t<Body>;
  try {
    if constexpr (std::is_void_v<Result>) {
      body();
      call.finish();
    } else {
      Result result = body();
      call.finish();
      if constexpr (std::is_reference_v<Result>) {
        return static_cast<Result>(result);
      } else {
        return result;
      }
    }
  } catch (...) {
    call.finish_after_error();  // If the pending work fails too, its error came first and replaces this one.
    throw;
  }
}

}  // namespace wick::detail
