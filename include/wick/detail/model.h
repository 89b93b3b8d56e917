// How wick.h calls each kind of thing that compile() takes. Nothing here is for direct use.
#pragma once

#include <ATen/core/ivalue.h>
#include <wick/detail/call.h>

#include <string>
#include <unordered_map>

namespace torch::nn {
class Module;
}
namespace torch::jit {
struct Module;
}

namespace wick {

/// Arguments by name. It is the type that TorchScript takes.
using Keywords = std::unordered_map<std::string, c10::IValue>;

}  // namespace wick

namespace wick::detail {

using ScriptArguments = std::vector<c10::IValue>;

WICK_API Weights script_weights(const torch::jit::Module& module);
WICK_API void attach_script(Function& function, const torch::jit::Module& module);
WICK_API c10::IValue forward_script(const torch::jit::Module& module, ScriptArguments arguments,
                                    const Keywords& keywords);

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

template <class T>
concept ScriptStack = std::is_same_v<std::remove_cvref_t<T>, ScriptArguments>;
template <class T>
concept KeywordMap = std::is_same_v<std::remove_cvref_t<T>, Keywords>;

template <class F>
concept ScriptModule = std::is_class_v<F> && std::is_base_of_v<torch::jit::Module, F>;
template <class F>
concept NativeModule = std::is_class_v<F> && std::is_base_of_v<torch::nn::Module, F>;
template <class F>
concept AnyModule = requires(F& f) {
  f.any_forward();
  { *f.ptr() } -> std::convertible_to<const torch::nn::Module&>;
};

template <class F>
using Pointee = std::remove_reference_t<decltype(*std::declval<F&>())>;
template <class F>
concept ModulePointer = ScriptModule<Pointee<F>> || NativeModule<Pointee<F>> || AnyModule<Pointee<F>>;

/// What a reference or a pointer to a module stands for. Anything else stands for itself.
template <class F>
auto& model_of(F& f) {
  if constexpr (!std::is_same_v<std::unwrap_reference_t<F>, F>) {
    return model_of(f.get());
  } else if constexpr (ModulePointer<F>) {
    return *f;
  } else {
    return f;
  }
}

template <class F>
using ModelOf = std::remove_reference_t<decltype(model_of(std::declval<F&>()))>;

template <class F>
bool is_null(const F& f) {
  if constexpr (std::is_pointer_v<F>) {
    return f == nullptr;
  } else if constexpr (ModulePointer<F> && requires { f.get() == nullptr; } && !requires { f.is_empty(); }) {
    return f.get() == nullptr;
  } else if constexpr ((ModulePointer<F> || AnyModule<F>) && requires { f.is_empty(); }) {
    return f.is_empty();
  } else {
    return false;
  }
}

template <class Model>
Weights weights_of(Model& model) {
  if constexpr (ScriptModule<Model>) {
    return script_weights(model);
  } else if constexpr (NativeModule<Model>) {
    return {model.parameters(), model.buffers()};
  } else if constexpr (AnyModule<Model>) {
    return weights_of(*model.ptr());
  } else {
    return {};
  }
}

template <class Model, class... Args>
decltype(auto) call_script(Model& module, Args&&... args) {
  constexpr size_t kPositional = (size_t{0} + ... + size_t{!KeywordMap<Args>});  // NOLINT(modernize-use-auto)
  ScriptArguments stack;
  Keywords keywords;
  [[maybe_unused]] const auto add = [&]<class T>(T&& argument) {
    if constexpr (KeywordMap<T>) {
      keywords.insert(argument.begin(), argument.end());
    } else if constexpr (ScriptStack<T> && kPositional == 1) {
      stack = std::forward<T>(argument);
    } else {
      static_assert(std::is_constructible_v<c10::IValue, T>,
                    "Each argument of a TorchScript module must convert to a c10::IValue.");
      stack.emplace_back(std::forward<T>(argument));
    }
  };
  (add(std::forward<Args>(args)), ...);
  if constexpr (std::is_same_v<std::remove_const_t<Model>, torch::jit::Module>) {
    return forward_script(module, std::move(stack), keywords);
  } else {  // It may have a forward() of its own.
    const ScriptScope scope;
    if constexpr (kPositional == sizeof...(Args)) {
      return module.forward(std::move(stack));
    } else {
      return module.forward(std::move(stack), keywords);
    }
  }
}

template <class F, class... Args>
decltype(auto) call_model(F& f, Args&&... args) {
  using Model = ModelOf<F>;
  // A module that is given by value or by reference may be a function object too.
  constexpr bool kIsFunction = !ScriptModule<Model> &&
                               !ModulePointer<std::remove_reference_t<std::unwrap_reference_t<F>>> &&
                               requires { std::invoke(f, std::forward<Args>(args)...); };
  if constexpr (kIsFunction) {
    return std::invoke(f, std::forward<Args>(args)...);
  } else if constexpr (ScriptModule<Model>) {
    return call_script(model_of(f), std::forward<Args>(args)...);
  } else if constexpr (requires { model_of(f).forward(std::forward<Args>(args)...); }) {
    return model_of(f).forward(std::forward<Args>(args)...);
  } else {
    constexpr bool kIsBase = std::is_same_v<std::remove_const_t<Model>, torch::nn::Module>;
    static_assert(
        !kIsBase,
        "torch::nn::Module has no forward(), so give wick::compile the derived type or a torch::nn::AnyModule.");
    static_assert(kIsBase,
                  "What wick::compile was given has no call operator or forward() that takes these arguments.");
  }
}

}  // namespace wick::detail
