// JSON from a file that nobody vouches for. Whatever is missing or of the wrong type is an Error that names its key.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

struct yyjson_doc;
struct yyjson_val;

namespace wick::detail {

/// It refers into its document.
class Json {
 public:
  struct Member;

  Json(yyjson_val* value, std::string_view key) : value_(value), key_(key) {}

  [[nodiscard]] Json operator[](std::string_view key) const;
  /// Empty if it is missing or null.
  [[nodiscard]] std::optional<Json> find(std::string_view key) const;
  [[nodiscard]] std::vector<Json> items() const;
  [[nodiscard]] std::vector<Member> members() const;
  /// The one member of a union.
  [[nodiscard]] Member choice() const;

  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] int64_t integer() const;
  /// Also from the strings that stand for infinities and NaN.
  [[nodiscard]] double real() const;
  [[nodiscard]] bool flag() const;

  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_integer() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;

 private:
  void require(bool has_type, const char* type) const;

  yyjson_val* value_;
  std::string_view key_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

class JsonDocument {
 public:
  /// `name` is for errors, and must outlive it.
  JsonDocument(std::string_view text, std::string_view name);

  [[nodiscard]] Json root() const;

 private:
  std::unique_ptr<yyjson_doc, void (*)(yyjson_doc*)> document_;
  std::string_view name_;
};

}  // namespace wick::detail
