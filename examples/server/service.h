#pragma once

#include <minilm/tokenizer.h>

#include <string>
#include <string_view>

#include "arguments.h"
#include "embedder.h"

namespace server {

struct Answer {
  std::string json;
  size_t tokens;
};

/// Takes a request from text to tokens to embeddings. It knows nothing of HTTP, and any thread may use it.
class Service {
 public:
  explicit Service(const Arguments& args);

  /// Throws BadRequest, before the model runs.
  [[nodiscard]] Answer answer(std::string_view body) const;
  [[nodiscard]] std::optional<wick::Stats> stats() const { return embedder_.stats(); }

 private:
  [[nodiscard]] std::vector<minilm::Tokens> tokenize(const std::vector<std::string>& texts) const;

  std::string model_name_;
  minilm::Config config_;
  minilm::Tokenizer tokenizer_;
  Embedder embedder_;
};

}  // namespace server
