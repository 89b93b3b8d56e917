// All that the embedding service does with wick is here: compile, warm up, and call from many threads.
#include "embedder.h"

#include <minilm/model.h>
#include <wick/wick.h>

#include <algorithm>

#include "batches.h"
#include "request_limits.h"
#include "workers.h"

namespace server {
namespace {

using minilm::Tokens;
using Fast = wick::Compiled<minilm::MiniLM>;

Fast compile(const minilm::MiniLM& model, wick::Precision precision) {
  return wick::compile(model, {.name = "minilm",
                               .dynamic = wick::Dynamic::Always,
                               .freeze_weights = true,
                               .precision = precision,
                               .background = true});
}

}  // namespace

class Embedder::Model {
 public:
  Model(const Arguments& args, const minilm::Config& config)
      : workers_(args), model_(minilm::load_model(args.model, config)) {
    if (!args.eager) fast_ = compile(model_, args.precision);
    warm_up(config.max_seq_length);
    if (fast_) fast_->wait();
  }

  at::Tensor run(std::span<const Tokens> batch) {
    return workers_.run([&] { return forward(batch); });
  }

  [[nodiscard]] std::optional<wick::Stats> stats() const {
    return fast_ ? std::optional(fast_->stats()) : std::nullopt;
  }

 private:
  at::Tensor forward(std::span<const Tokens> batch) {
    const auto [ids, mask] = minilm::make_batch(batch);
    return (fast_ ? (*fast_)(ids, mask) : model_(ids, mask)).contiguous();
  }

  /// A batch of one has code of its own, and so may the extremes of each size.
  void warm_up(size_t most_tokens) {
    for (const size_t wanted : {size_t{2}, size_t{7}, size_t{33}, most_tokens}) {
      const size_t length = std::min(wanted, most_tokens);
      const size_t most_rows = std::clamp<size_t>(kBatchTokens / length, 1, kMostInputs);
      for (const size_t rows : {size_t{1}, size_t{2}, most_rows}) run(std::vector(rows, Tokens(length)));
    }
  }

  Workers workers_;
  minilm::MiniLM model_;
  std::optional<Fast> fast_;
};

Embedder::Embedder(const Arguments& args, const minilm::Config& config)
    : model_(std::make_unique<Model>(args, config)) {}

Embedder::~Embedder() = default;

std::vector<Embedding> Embedder::embed(std::span<const Tokens> texts) const {
  std::vector<Embedding> embeddings(texts.size());
  for (const std::vector<size_t>& positions : plan_batches(texts)) {
    std::vector<Tokens> batch;
    batch.reserve(positions.size());
    for (const size_t position : positions) batch.push_back(texts[position]);
    const at::Tensor rows = model_->run(batch);
    const auto* row = rows.const_data_ptr<float>();
    for (const size_t position : positions) {
      embeddings[position].assign(row, row + rows.size(1));
      row += rows.size(1);
    }
  }
  return embeddings;
}

std::optional<wick::Stats> Embedder::stats() const { return model_->stats(); }

}  // namespace server
