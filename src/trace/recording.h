#pragma once

#include "reference/aten_operator.h"
#include "trace/session.h"

namespace wick::detail {

/// Whether the tracer would rather have LibTorch compute with this at once. Traced TorchScript carries sizes in
/// tensors without dimensions, and needs their values straight away.
inline bool is_known_scalar(const at::Tensor& tensor) {
  if (tensor.dim() != 0) return false;
  return Session::is_rehearsing() ? PendingTensor::if_is_one(tensor.unsafeGetTensorImpl()) == nullptr
                                  : PendingStorage::if_pending(storage_of(tensor)) == nullptr;
}

/// Puts one operator call on the tape: add() each argument, then commit(). It holds the session's mutex, and takes
/// the call off the tape again unless it was committed.
class Recording final : ops::Settings {
 public:
  /// `target` is the tensor that the operator writes, if it writes one.
  Recording(Session& session, const AtenOperator& op, const at::Tensor* target);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  void add(const at::Tensor& tensor);
  void add(const c10::Scalar& scalar);
  void add(int64_t integer);
  void add(c10::IntArrayRef integers);
  void add(bool flag) { push(ops::Argument::Kind::Boolean, flag ? 1 : 0); }
  void add(const c10::IValue& value);
  template <class T>
  void add(const std::optional<T>& value) {
    value ? add(*value) : push(ops::Argument::Kind::None, 0);
  }

  /// Returns null, or why the operator is declined.
  const char* commit();

  [[nodiscard]] int result_count() const { return tape_.graph.nodes.back().result_count; }
  /// Call it once for each result, in order, and then finish().
  at::Tensor make_result(int which);
  /// Runs the graph now if the operator cannot wait.
  void finish();

 private:
  bool default_dtype_is_f32() override;
  bool onednn_is_on() override;
  bool has_amx() override { return host_has_amx() && onednn_is_on(); }
  [[nodiscard]] std::span<const ops::Precondition> preconditions() const {
    return std::span(tape_.graph.preconditions).subspan(mark_.preconditions);
  }

  void push(ops::Argument::Kind kind, size_t index, size_t count = 0);
  void push_slot(ops::Argument::Kind kind, int64_t bits);
  void refuse(const char* reason) {
    if (refusal_ == nullptr) refusal_ = reason;
  }
  [[nodiscard]] bool is_flag() const { return op_.flags[tape_.graph.arguments.size() - mark_.arguments]; }
  int32_t narrow_flag(int64_t value);
  void add_tensors(c10::ArrayRef<c10::IValue> tensors);

  void add_packed_linear(const c10::IValue& packed);
  /// A tensor of wick's own, which is frozen whatever the options.
  ops::TensorId add_constant(const at::Tensor& tensor);
  ops::TensorId resolve(const at::Tensor& tensor);
  ops::TensorId find_on_tape(c10::TensorImpl& tensor);
  ops::TensorId find_recent_input(const c10::TensorImpl& tensor);
  ops::TensorId add_input(const at::Tensor& tensor);
  bool can_use(ops::TensorId id, const at::Tensor& tensor);
  ops::Graph::Node infer();
  [[nodiscard]] const char* check_for_errors() const;
  void record(const ops::Graph::Node& node);
  void rehearse(const ops::Graph::Node& node);
  void check_write(const ops::Graph::Node& node) const;
  at::Tensor make_view(const ops::Tensor& layout, TapePlace place) const;

  Session& session_;
  Tape& tape_;
  const AtenOperator& op_;
  const at::Tensor* target_;
  const at::Tensor* first_ = nullptr;
  std::scoped_lock<YieldingMutex> lock_;
  Tape::Mark mark_{};
  c10::SmallVector<ops::TensorId, 6> inputs_read_;
  c10::SmallVector<int64_t, 3> result_bytes_;
  int64_t result_elements_ = 0;  // Of the last.
  bool assumes_f32_ = false;
  bool writes_now_ = false;
  bool reads_;
  bool must_run_now_ = false;
  bool is_committed_ = false;
  const char* refusal_ = nullptr;
};

}  // namespace wick::detail
