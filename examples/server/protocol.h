// The JSON of OpenAI's embeddings API.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace server {

/// The request is at fault.
class BadRequest : public std::runtime_error {
 public:
  /// `field` is the part of the JSON to blame, if there is one.
  explicit BadRequest(const std::string& message, const char* field = nullptr)
      : std::runtime_error(message), field_(field) {}

  [[nodiscard]] const char* field() const { return field_; }

 private:
  const char* field_;
};

enum class Encoding : uint8_t { Float, Base64 };

struct EmbeddingRequest {
  std::vector<std::string> texts;
  Encoding encoding = Encoding::Float;
};

/// Throws BadRequest. `dimensions` is the size of the model's embeddings.
EmbeddingRequest parse_request(std::string_view body, int64_t dimensions);

std::string embeddings_json(std::span<const std::vector<float>> embeddings, Encoding encoding, std::string_view model,
                            size_t tokens);
std::string error_json(int status, std::string_view message, const char* field = nullptr);

}  // namespace server
