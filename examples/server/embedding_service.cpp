#include "embedding_service.h"

#include <absl/strings/str_cat.h>

#include "protocol.h"
#include "request_limits.h"

namespace server {
namespace {

/// The tokenizer cuts a long text silently. With room for one more token, the excess shows.
minilm::Config with_spare_token(minilm::Config config) {
  ++config.max_seq_length;
  return config;
}

}  // namespace

EmbeddingService::EmbeddingService(const Arguments& args)
    : Service({"/v1/embeddings", kMostBodyBytes, "embedding", "tokens"}),
      model_name_(std::filesystem::canonical(args.model).filename()),
      config_(minilm::read_config(args.model)),
      tokenizer_(args.model, args.truncate ? config_ : with_spare_token(config_)),
      embedder_(args, config_) {}

Answer EmbeddingService::answer(std::string_view body) const {
  const EmbeddingRequest request = parse_request(body, config_.hidden_size);
  const std::vector<minilm::Tokens> texts = tokenize(request.texts);
  size_t tokens = 0;
  for (const minilm::Tokens& text : texts) tokens += text.size();
  return {.json = embeddings_json(embedder_.embed(texts), request.encoding, model_name_, tokens), .units = tokens};
}

std::vector<minilm::Tokens> EmbeddingService::tokenize(const std::vector<std::string>& texts) const {
  std::vector<minilm::Tokens> all;
  for (const std::string& text : texts) {
    all.push_back(tokenizer_.encode(text));
    if (std::ssize(all.back()) > config_.max_seq_length) {
      throw BadRequest(absl::StrCat("input[", all.size() - 1, "] is longer than the model's limit of ",
                                    config_.max_seq_length, " tokens. Split it, or start the server with --truncate."),
                       "input");
    }
  }
  return all;
}

}  // namespace server
