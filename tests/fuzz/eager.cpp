#include "eager.h"

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/Type.h>

#include <algorithm>

namespace wick::fuzz {
namespace {

using at::Tensor;

bool has_alias(const Tensors& tensors, const Tensor& tensor) {
  return std::ranges::any_of(tensors, [&](const Tensor& each) { return each.is_alias_of(tensor); });
}

}  // namespace

std::string type_of(const std::exception& error) { return c10::demangle(typeid(error).name()); }

void Eager::add(const Input& input) { frame_.add(input); }

Oracle::Verdict Eager::run(Statement& statement) {
  last_error_.clear();
  if (statement.is_write || statement.op.ends_with('_')) changed_.push_back(frame_[statement.subject().id]);
  return statement.is_write ? write(statement) : compute(statement);
}

Value Eager::describe(Id id) const {
  return {.id = id, .dtype = from_torch(frame_[id].scalar_type()), .sizes = frame_[id].sizes().vec()};
}

bool Eager::has_zero(Id id) const { return frame_[id].eq(0).any().item<bool>(); }

bool Eager::may_have_changed(Id id) const { return has_alias(changed_, frame_[id]); }

Exceptions Eager::exceptions(const Script& script) const {
  Exceptions all = caught_;
  if (script.throws) all.push_back(last_error_);
  return all;
}

std::optional<Tensors> Eager::attempt(const Statement& statement) {
  try {
    return frame_.evaluate(statement);
  } catch (const c10::Error& error) {
    last_error_ = type_of(error);
  } catch (const std::runtime_error& error) {
    last_error_ = type_of(error);
  }
  return {};
}

Oracle::Verdict Eager::compute(Statement& statement) {
  const std::optional<Tensors> results = attempt(statement);
  if (!results) return statement.op.ends_with('_') ? caught() : Verdict::Threw;
  if (!bounds_.is_defined(statement, *results)) return Verdict::Unsound;
  bounds_.record(statement, *results);
  frame_.name(statement, *results);
  statement.result_count = static_cast<int>(results->size());
  return Verdict::Ran;
}

Oracle::Verdict Eager::write(const Statement& statement) {
  const Tensor& target = frame_[statement.subject().id];
  if (!bounds_.can_write(statement)) return Verdict::Unsound;
  if (statement.action == Action::Poke) return attempt(statement) ? Verdict::Ran : Verdict::Unsound;
  // Outside InferenceMode, eager writes to an inference tensor and only then throws.
  const bool must_be_exact = target.is_inference() && !c10::InferenceMode::is_enabled();
  if (!statement.functional.empty()) return write_pointwise(statement, target, must_be_exact);
  if (!bounds_.is_defined(statement, {target})) return Verdict::Unsound;
  if (must_be_exact && bounds_.derive(statement, target).defined()) return Verdict::Unsound;
  if (!attempt(statement)) return caught();
  bounds_.record_moving_write(statement);
  return Verdict::Ran;
}

Oracle::Verdict Eager::write_pointwise(const Statement& statement, const Tensor& target, bool must_be_exact) {
  const std::optional<Tensors> results = [&] {
    // With grad mode on, this look ahead would bring a view's history up to date, and so change what the write does.
    const c10::NoGradGuard no_grad;
    return attempt({.op = statement.functional, .arguments = statement.arguments});
  }();
  if (!results || !bounds_.is_defined(statement, *results)) return Verdict::Unsound;
  const Tensor& result = results->front();
  if (result.sizes() != target.sizes() || !c10::canCast(result.scalar_type(), target.scalar_type())) {
    return Verdict::Unsound;
  }
  const Tensor bound = bounds_.derive(statement, result);
  if (must_be_exact && bound.defined()) return Verdict::Unsound;
  if (!attempt(statement)) return caught();
  bounds_.assign(target, bound, result.scalar_type());
  return Verdict::Ran;
}

Oracle::Verdict Eager::caught() {
  count_as_caught();
  return Verdict::ThrewAfterStart;
}

}  // namespace wick::fuzz
