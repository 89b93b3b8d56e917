#include "trace/function.h"

#include "trace/pending.h"

namespace wick::detail {
namespace {

/// From here on wick hears of each pointer that is taken to them, between calls too.
void arm_weights(const std::vector<at::Tensor>& weights, bool are_frozen) {
  for (const at::Tensor& weight : weights) {
    c10::StorageImpl* storage = storage_of(weight);
    if (storage == nullptr || !weight.is_cpu() || PendingStorage::if_pending(storage) != nullptr) continue;
    if (are_frozen || is_large(*storage)) Alarm::set(weight.unsafeGetTensorImpl()->unsafe_storage(), nullptr, true);
  }
}

}  // namespace

Function::Function(Options options, const Environment& environment, bool can_trace,
                   std::function<Weights()> find_weights)
    : options_(std::move(options)),
      find_weights_(std::move(find_weights)),
      journal_(options_.name, environment),
      can_trace_(can_trace) {
  this->find_weights();
}

void Function::find_weights() {
  const Weights owned = find_weights_();
  for (const std::string& warning : owned.warnings) journal_.warn_once(warning);
  if (can_trace_) {
    for (const auto* weights : {&owned.parameters, &owned.buffers, &std::as_const(options_.weights)})
      arm_weights(*weights, options_.freeze_weights);
  }
  auto found = std::make_shared<const WeightSet>(owned, options_.weights, options_.freeze_weights);
  const absl::MutexLock lock(&weights_mutex_);
  weights_.swap(found);
}

bool Function::begin_call() {
  journal_.counters.calls.add();
  return can_trace_ && throttle_.should_trace();
}

void Function::suspect(Role role) {
  if (!history_.suspect(role)) return;
  journal_.record({EventKind::Note, "host code wrote a large tensor through a pointer that wick had not heard of",
                   "Such tensors are copied or read at once from here on, which is slower. Asking the tensor for a "
                   "mutable pointer inside the function confines that to this tensor."},
                  nullptr);
}

void Function::end_call(const Tally& tally) {
  if (options_.fullgraph || options_.verify || !throttle_.learn(tally)) return;
  journal_.record(
      {EventKind::Note, "tracing is paused, since there is too little to compile between breaks and fallbacks",
       "Calls run eagerly, and wick traces one now and then to see whether that has changed."},
      nullptr);
}

Stats Function::stats() const {
  Stats stats = journal_.counters.snapshot();
  stats.memory_bytes += unpacked_linears_.bytes();
  return stats;
}

void Function::reset() {
  executor_.reset();
  if (attachment_ != nullptr) attachment_->reset();
  throttle_.reset();
  unpacked_linears_.clear();
  history_.forget_paths();
  find_weights();
}

}  // namespace wick::detail
