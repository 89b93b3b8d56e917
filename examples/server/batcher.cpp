#include "batcher.h"

#include <ATen/ops/cat.h>

#include <iomanip>
#include <iostream>

namespace server {
namespace {

std::string kind_of(const Call& call) {
  std::ostringstream kind;
  for (size_t which = 0; which < call.values.size(); ++which) {
    const c10::IValue& value = call.values[which];
    kind << std::quoted(call.names[which]) << value.tagKind();
    if (value.isTensor()) {
      kind << value.toTensor().dtype() << value.toTensor().sizes().slice(1);
    } else if (value.isDouble()) {
      kind << std::bit_cast<int64_t>(value.toDouble());
    } else {
      kind << std::quoted(c10::str(value));
    }
  }
  return std::move(kind).str();
}

Call join(std::span<const Call* const> calls) {
  Call joined = *calls[0];
  for (size_t which = 0; which < joined.values.size(); ++which) {
    if (!joined.values[which].isTensor()) continue;
    std::vector<at::Tensor> parts;
    for (const Call* call : calls) parts.push_back(call->values[which].toTensor());
    joined.values[which] = at::cat(parts);
  }
  return joined;
}

/// Within what another order of sums can explain, in 16 bits too.
bool are_alike(const Outputs& a, const Outputs& b) {
  constexpr double kRelativeTolerance = 0.01;
  return std::ranges::equal(a, b, [](const auto& first, const auto& second) {
    if (!first.second.isTensor() || !second.second.isTensor()) return first.second.isNone() && second.second.isNone();
    const at::Tensor x = first.second.toTensor().to(at::kDouble).nan_to_num();
    const at::Tensor y = second.second.toTensor().to(at::kDouble).nan_to_num();
    return x.sizes() == y.sizes() &&
           x.sub(y).norm().template item<double>() <= kRelativeTolerance * y.norm().template item<double>();
  });
}

}  // namespace

int64_t rows_of(const Call& call) {
  std::optional<int64_t> rows;
  for (const c10::IValue& value : call.values) {
    if (!value.isTensor()) continue;
    const int64_t own = value.toTensor().dim() > 0 ? value.toTensor().size(0) : 0;
    rows = rows.value_or(own) == own ? own : 0;
  }
  return rows.value_or(0);
}

struct Batcher::Batch {
  std::vector<const Call*> calls;
  int64_t rows = 0;
  bool is_done = false;
  std::vector<Outputs> results;
  std::condition_variable changed;
};

Batcher::Batcher(const Arguments& args, const SavedModel& model)
    : model_(model),
      workers_(args),
      wait_(args.batch_wait_ms.value_or(0)),
      most_rows_(std::min(args.batch_rows, model.most_rows)),
      is_on_(args.batch_wait_ms.has_value()) {
  if (is_on_ && model.most_rows == 0) {
    throw std::runtime_error(
        "--batch-wait needs a model whose inputs and outputs all have one dynamic first dimension. Export it with "
        "dynamic_shapes.");
  }
}

void Batcher::give_up(std::string_view cause) {
  if (is_on_.exchange(false))
    std::cerr << c10::str("embedding_server: no more requests are batched, since ", cause, "\n");
}

std::vector<Outputs> Batcher::run_together(std::span<const Call* const> calls) {
  try {
    const Call joined = join(calls);
    const Outputs whole = run_alone(joined);
    std::vector<Outputs> results;
    int64_t first_row = 0;
    for (const Call* call : calls) {
      for (auto& [name, value] : results.emplace_back(whole)) {
        if (value.isNone()) continue;
        if (!value.isTensor() || value.toTensor().dim() == 0 || value.toTensor().size(0) != rows_of(joined))
          return give_up(name + " does not have a row for each row of the inputs"), std::vector<Outputs>();
        value = value.toTensor().narrow(0, first_row, rows_of(*call));
      }
      first_row += rows_of(*call);
    }
    if (!has_been_checked_ && !are_alike(results.back(), run_alone(*calls.back())))
      return give_up("the model's rows depend on each other"), std::vector<Outputs>();
    has_been_checked_ = true;
    return results;
  } catch (const std::exception&) {  // It may be the fault of one request.
    return {};
  }
}

void Batcher::lead(const std::string& kind, const std::shared_ptr<Batch>& batch, std::unique_lock<std::mutex>& lock) {
  const auto is_open = [&] { return open_.contains(kind) && open_[kind] == batch; };
  batch->changed.wait_for(lock, wait_, [&] { return batch->rows >= most_rows_ || !is_open(); });
  lock.unlock();
  std::vector<Outputs> results;
  std::exception_ptr error;
  try {
    results = workers_.run([&] {
      {  // Until a worker is free, more may join at no cost to anyone.
        const std::scoped_lock closing(mutex_);
        if (is_open()) open_.erase(kind);
      }
      return batch->calls.size() > 1 ? run_together(batch->calls) : std::vector<Outputs>{run_alone(*batch->calls[0])};
    });
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  batch->results = std::move(results);
  batch->is_done = true;
  batch->changed.notify_all();
  if (error) std::rethrow_exception(error);
}

Outputs Batcher::run(const Call& call) {
  const int64_t rows = rows_of(call);
  if (is_on_ && rows > 0 && rows < most_rows_) {
    const std::string kind = kind_of(call);
    std::unique_lock lock(mutex_);
    std::shared_ptr<Batch>& open = open_[kind];
    if (open != nullptr) open->changed.notify_all();
    if (open == nullptr || open->rows + rows > most_rows_) open = std::make_shared<Batch>();
    const std::shared_ptr<Batch> batch = open;
    const size_t place = batch->calls.size();
    batch->calls.push_back(&call);
    batch->rows += rows;
    if (place == 0) lead(kind, batch, lock);
    batch->changed.wait(lock, [&] { return batch->is_done; });
    if (!batch->results.empty()) return std::move(batch->results[place]);
  }
  return workers_.run([&] { return run_alone(call); });
}

}  // namespace server
