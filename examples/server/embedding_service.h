#pragma once

#include <minilm/tokenizer.h>

#include <string>
#include <string_view>

#include "arguments.h"
#include "embedder.h"
#include "service.h"

namespace server {

/// From text to tokens to embeddings.
class EmbeddingService final : public Service {
 public:
  explicit EmbeddingService(const Arguments& args);

  [[nodiscard]] Answer answer(std::string_view body) const override;
  [[nodiscard]] std::optional<wick::Stats> stats() const override { return embedder_.stats(); }

 private:
  [[nodiscard]] std::vector<minilm::Tokens> tokenize(const std::vector<std::string>& texts) const;

  std::string model_name_;
  minilm::Config config_;
  minilm::Tokenizer tokenizer_;
  Embedder embedder_;
};

}  // namespace server
