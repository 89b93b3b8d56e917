#pragma once

#include <wick/report.h>

#include <optional>
#include <string>
#include <string_view>

namespace server {

struct Answer {
  std::string json;
  size_t units;  ///< Tokens or rows.
};

/// Takes a request's body to its answer. It knows nothing of HTTP, and any thread may use it.
class Service {
 public:
  struct Traits {
    const char* path;
    size_t most_body_bytes;
    const char* work;   ///< For the names of its metrics, such as "embedding"...
    const char* units;  ///< ...and "tokens".
  };

  explicit Service(const Traits& own) : traits(own) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

  /// Throws BadRequest.
  [[nodiscard]] virtual Answer answer(std::string_view body) const = 0;
  /// JSON that says what it takes, if its protocol does not.
  [[nodiscard]] virtual std::optional<std::string> description() const { return std::nullopt; }
  /// Nothing under --eager.
  [[nodiscard]] virtual std::optional<wick::Stats> stats() const = 0;

  const Traits traits;
};

}  // namespace server
