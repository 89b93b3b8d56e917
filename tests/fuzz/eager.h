// Runs statements in eager as they are written, and keeps what wick's run is compared with.
#pragma once

#include "bounds.h"
#include "builder.h"

namespace wick::fuzz {

/// Their types' names.
using Exceptions = std::vector<std::string>;

std::string type_of(const std::exception& error);

class Eager final : public Oracle {
 public:
  void add(const Input& input) override;
  Verdict run(Statement& statement) override;
  void count_as_caught() override { caught_.push_back(last_error_); }
  [[nodiscard]] Value describe(Id id) const override;
  [[nodiscard]] bool has_zero(Id id) const override;

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] const Bounds& bounds() const { return bounds_; }
  [[nodiscard]] bool may_have_changed(Id id) const;
  /// Those that the script catches, and then the one that ends it.
  [[nodiscard]] Exceptions exceptions(const Script& script) const;

 private:
  std::optional<Tensors> attempt(const Statement& statement);
  Verdict compute(Statement& statement);
  Verdict write(const Statement& statement);
  Verdict write_pointwise(const Statement& statement, const at::Tensor& target, bool must_be_exact);
  Verdict caught();

  Frame frame_;
  Bounds bounds_{frame_};
  Tensors changed_;
  Exceptions caught_;
  std::string last_error_;
};

}  // namespace wick::fuzz
