#pragma once

#include <limits>
#include <string>
#include <utility>

#include "json.h"

namespace common {

/// A JSON file of settings. Errors name the file and the key.
class Settings {
 public:
  static constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

  explicit Settings(std::filesystem::path path)
      : path_(std::move(path)), json_(parse_object(path_, read_file(path_))) {}

  [[nodiscard]] int64_t integer(const std::string& key, int64_t min = 1, int64_t max = kMaxSize) const {
    const nlohmann::json& value = at(key);
    if (!value.is_number_integer() || value.get<int64_t>() < min || value.get<int64_t>() > max) {
      reject(key, "an integer from " + std::to_string(min) + " to " + std::to_string(max));
    }
    return value.get<int64_t>();
  }

  [[nodiscard]] double positive(const std::string& key) const {
    const nlohmann::json& value = at(key);
    if (!value.is_number() || value.get<double>() <= 0) reject(key, "a positive number");
    return value.get<double>();
  }

  /// For a setting with one supported value, which is also Hugging Face's default.
  void expect(const std::string& key, const nlohmann::json& supported) const {
    if (json_.contains(key) && !at(key).is_null() && at(key) != supported) reject(key, supported.dump());
  }

  [[noreturn]] void reject(const std::string& key, const std::string& wanted) const {
    const nlohmann::json& value = at(key);
    const std::string found = value.is_primitive() ? value.dump() : std::string("an ") + value.type_name();
    throw FileError(path_, key + " is " + found + ", but must be " + wanted);
  }

 private:
  [[nodiscard]] const nlohmann::json& at(const std::string& key) const {
    if (!json_.contains(key)) throw FileError(path_, key + " is missing");
    return json_.at(key);
  }

  std::filesystem::path path_;
  nlohmann::json json_;
};

}  // namespace common
