#pragma once

#include <wick/wick.h>

#include <memory>

#include "arguments.h"
#include "samples.h"

namespace wick_bench {

/// One way to run the model, on a copy that is its own, since a model may keep state.
class Contender {
 public:
  /// Without options it runs eagerly. Throws UserError.
  static std::unique_ptr<Contender> make(const Arguments& args, const std::optional<wick::Options>& options);

  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  virtual ~Contender() = default;

  /// What to call it with: the user's inputs, or if there are none, those that its file declares.
  [[nodiscard]] virtual Inputs inputs_from(Inputs given) const { return given; }
  /// Throws UserError if it takes other arguments.
  virtual void check_fit(const Sample& /*sample*/) const {}
  /// Unless it runs eagerly.
  [[nodiscard]] virtual const wick::Controls& controls() const = 0;

  /// Throws UserError, or WickFailure if it runs through wick.
  c10::IValue call(const Sample& sample) const;
  [[nodiscard]] double time(const Sample& sample) const;

 protected:
  explicit Contender(bool is_eager) : is_eager_(is_eager) {}

  [[nodiscard]] virtual std::string signature() const = 0;
  [[nodiscard]] virtual c10::IValue run(const Sample& sample) const = 0;

  bool is_eager_;
};

}  // namespace wick_bench
