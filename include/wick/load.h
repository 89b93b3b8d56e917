// Runs a model that torch.export has saved, with no Python:
//
//   auto model = wick::load("model.pt2");
//   torch::Tensor y = model(x).toTensor();
#pragma once

#include <ATen/core/ivalue.h>
#include <wick/controls.h>
#include <wick/detail/model.h>
#include <wick/options.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace wick {

/// A size, as an export declares it.
struct Dimension {
  int64_t min = 0;
  int64_t max = INT64_MAX;
  int64_t example = 0;  ///< In the call that was exported. Negative if it depends on data.
  /// Such as "s77" or "2*s13 + 1", and empty if the size is fixed. Sizes with one formula are equal.
  std::string formula{};
};

/// One tensor or number among a model's arguments or results.
struct Declaration {
  enum class Kind {
    Tensor,
    Number,    ///< It may differ from call to call. An input of this kind is an integer.
    Constant,  ///< The export has fixed its value. Such an input may be left out.
  };

  /// Such as "x", or inside a dictionary or a list "batch.ids" and "pair.0". It serves as a keyword.
  std::string name{};
  Kind kind = Kind::Tensor;
  c10::ScalarType dtype = c10::ScalarType::Undefined;
  std::vector<Dimension> shape{};  ///< For an integer, its one range.
};

/// A model from a .pt2 file.
class ExportedProgram;

template <class F>
class Compiled;

/// Copies share the model, its buffers and its cache. Every member is thread-safe.
template <>
class WICK_API Compiled<ExportedProgram> : public Controls {
 public:
  /// Takes what converts to a c10::IValue, or else one std::vector of those, and after that perhaps Keywords. Results
  /// are nested as they were in Python: a tensor, a tuple, a list or a dictionary.
  template <class... Args>
  c10::IValue operator()(Args&&... args) const {
    return pass(true, std::forward<Args>(args)...);
  }

  c10::IValue operator()(std::initializer_list<c10::IValue> stack, const Keywords& keywords = {}) const {
    return call(true, stack, &keywords);
  }

  /// The same calls, spelt as a module's.
  template <class... Args>
  c10::IValue forward(Args&&... args) const {
    return pass(true, std::forward<Args>(args)...);
  }
  c10::IValue forward(std::initializer_list<c10::IValue> stack, const Keywords& keywords = {}) const {
    return call(true, stack, &keywords);
  }
  Compiled* operator->() { return this; }
  const Compiled* operator->() const { return this; }

  /// The same call, which LibTorch runs one operator at a time. It is there to compare with.
  template <class... Args>
  c10::IValue eager(Args&&... args) const {
    return pass(false, std::forward<Args>(args)...);
  }

  /// In the order of the arguments.
  [[nodiscard]] const std::vector<Declaration>& inputs() const;
  [[nodiscard]] const std::vector<Declaration>& outputs() const;

 private:
  friend WICK_API Compiled load(const std::filesystem::path& file, Options options);
  Compiled() = default;

  template <class... Args>
  c10::IValue pass(bool is_compiled, Args&&... args) const {
    constexpr size_t kKeywordCount = (size_t{0} + ... + size_t{detail::KeywordMap<Args>});
    static_assert(kKeywordCount <= 1,
                  "A call of a loaded model takes all its keyword arguments in one wick::Keywords.");
    std::array<c10::IValue, sizeof...(Args) - kKeywordCount> values;
    c10::ArrayRef<c10::IValue> positional(values.data(), values.size());
    const Keywords* keywords = nullptr;
    size_t count = 0;
    [[maybe_unused]] const auto add = [&]<class T>(T&& argument) {
      if constexpr (detail::KeywordMap<T>) {
        keywords = &argument;
      } else if constexpr (detail::ScriptStack<T> && sizeof...(Args) - kKeywordCount == 1) {
        positional = argument;
      } else {
        values[count++] = c10::IValue(std::forward<T>(argument));
      }
    };
    (add(std::forward<Args>(args)), ...);
    return call(is_compiled, positional, keywords);
  }

  c10::IValue call(bool is_compiled, c10::ArrayRef<c10::IValue> positional, const Keywords* keywords) const;
};

/// Maps a file that torch.export.save has written. Its weights are frozen, whatever the options say. Throws Error if
/// the file is anything else, or needs an operator that is not registered.
[[nodiscard]] WICK_API Compiled<ExportedProgram> load(const std::filesystem::path& file, Options options = {});

}  // namespace wick
