// The entry points behind the public header.
#include <wick/wick.h>

#include "trace/hook.h"
#include "trace/libtorch_release.h"
#include "trace/session.h"

namespace wick {
namespace {

/// Null inside wick::eager, and inside an operator that LibTorch is running.
detail::Session* tracing_session() { return detail::is_hook_on() ? detail::Session::current() : nullptr; }

}  // namespace

void graph_break() {
  if (detail::Session* session = tracing_session()) {
    const absl::MutexLock lock(&session->mutex);
    session->break_graph({detail::EventKind::Break, "the function called wick::graph_break", ""});
  }
}

namespace detail {

std::shared_ptr<Function> make_function(Options options, std::function<Weights()> find_weights) {
  require_matching_libtorch();
  return std::make_shared<Function>(std::move(options), std::move(find_weights));
}

Stats stats(const Function& function) { return function.stats(); }
Report explain(const Function& function) { return function.explain(); }
void seal(Function& function) { function.seal(); }
void reset(Function& function) { function.reset(); }

Call::Call(Function& function) {
  // The frame's own address serves better than this object's, which a sanitizer may keep off the stack.
  const void* caller = static_cast<const char*>(__builtin_frame_address(0)) + 2 * sizeof(void*);
  if (function.begin_call() && tracing_session() == nullptr) session_ = Session::begin(function, caller);
}

Call::~Call() {
  try {
    finish_after_error();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only an earlier error skips finish(), and that one is on its way
  }
}

void Call::add_argument(const at::Tensor& tensor) {
  if (session_ == nullptr || !tensor.defined()) return;
  const absl::MutexLock lock(&session_->mutex);
  session_->barrier.add_argument(tensor);
}

void Call::finish() {
  if (session_ != nullptr) std::exchange(session_, nullptr)->end(false);
}

void Call::finish_after_error() {
  if (session_ != nullptr) std::exchange(session_, nullptr)->end(true);
}

EagerScope::EagerScope() : session_(tracing_session()) {
  if (session_ == nullptr) return;
  const absl::MutexLock lock(&session_->mutex);
  session_->break_graph({EventKind::Break, "the function entered wick::eager", ""}, true);
  session_->suspend();
}

EagerScope::~EagerScope() {
  if (session_ != nullptr) session_->resume();
}

}  // namespace detail
}  // namespace wick
