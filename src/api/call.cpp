// The entry points behind the public header.
#include <wick/wick.h>

#include "api/environment.h"
#include "api/libtorch_release.h"
#include "dispatch/hook.h"
#include "trace/hook_key.h"
#include "trace/session.h"

namespace wick {
namespace {

/// Null inside wick::eager, and inside an operator that LibTorch is running.
detail::Session* tracing_session() { return detail::is_hook_on() ? detail::Session::current() : nullptr; }

Options validated(Options options) {
  for (const auto& [name, value] :
       {std::pair{"recompile_limit", options.recompile_limit}, {"max_graphs", options.max_graphs}}) {
    if (value < 1) throw Error(c10::str("Options::", name, " is ", value, ", but must be at least 1"));
  }
  if (options.precision != Precision::Exact && !options.freeze_weights)
    throw Error("Options::precision rounds copies of the weights, so anything but Exact needs Options::freeze_weights");
  return options;
}

}  // namespace

void graph_break() {
  if (detail::Session* session = tracing_session()) {
    const std::scoped_lock lock(session->mutex);
    session->break_graph({detail::EventKind::Break, "the function called wick::graph_break", ""});
  }
}

namespace detail {

std::shared_ptr<Function> make_function(Options options, std::function<Weights()> find_weights) {
  require_matching_libtorch();
  options = validated(std::move(options));
  const Environment environment = read_environment();
  const bool can_trace = !environment.is_disabled && install_hook();
  auto function = std::make_shared<Function>(std::move(options), environment, can_trace, std::move(find_weights));
  if (!can_trace && !environment.is_disabled)
    function->journal().warn_once(
        "another library has taken the dispatch key DeferredInit, so this function runs eagerly.");
  return function;
}

void set_host(const Host& host) { the_host = &host; }

Stats stats(const Function& function) { return function.stats(); }
Report explain(const Function& function) { return function.explain(); }
void seal(Function& function) { function.executor().seal(); }
void wait(Function& function) { function.executor().wait(); }
void reset(Function& function) { function.reset(); }

Call::Call(Function& function) {
  if (function.begin_call() && tracing_session() == nullptr) session_ = Session::begin(function);
}

Call::~Call() {
  try {
    finish_after_error();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only an earlier error skips finish(), and that one is on its way
  }
}

void Call::add_argument(const at::Tensor& tensor) {
  if (session_ == nullptr || !tensor.defined()) return;
  const std::scoped_lock lock(session_->mutex);
  session_->barrier.add_argument(tensor, PendingStorage::if_pending(storage_of(tensor)) == nullptr);
}

void Call::finish() {
  if (session_ != nullptr) std::exchange(session_, nullptr)->end(false);
}

void Call::finish_after_error() {
  if (session_ != nullptr) std::exchange(session_, nullptr)->end(true);
}

EagerScope::EagerScope() : session_(tracing_session()) {
  if (session_ == nullptr) return;
  const std::scoped_lock lock(session_->mutex);
  session_->break_graph({EventKind::Break, "the function entered wick::eager", ""}, true);
  session_->suspend();
}

EagerScope::~EagerScope() {
  if (session_ != nullptr) session_->resume();
}

}  // namespace detail
}  // namespace wick
