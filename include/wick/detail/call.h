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
