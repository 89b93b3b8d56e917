#pragma once

#include <minilm/config.h>
#include <minilm/tokenizer.h>
#include <wick/report.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "arguments.h"

namespace server {

using Embedding = std::vector<float>;

/// The model, and the threads that run it. Any thread may use it.
class Embedder {
 public:
  /// Loads the model and warms it up.
  Embedder(const Arguments& args, const minilm::Config& config);
  Embedder(const Embedder&) = delete;
  Embedder& operator=(const Embedder&) = delete;
  ~Embedder();

  /// A unit vector for each text. Callers take turns, batch by batch.
  [[nodiscard]] std::vector<Embedding> embed(std::span<const minilm::Tokens> texts) const;

  /// Nothing under --eager.
  [[nodiscard]] std::optional<wick::Stats> stats() const;

 private:
  class Model;
  std::unique_ptr<Model> model_;
};

}  // namespace server
