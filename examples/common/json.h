#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "file.h"

namespace common {

/// Parses `text`, which came from the file `path` and must be a JSON object.
inline nlohmann::json parse_object(const std::filesystem::path& path, std::string_view text) {
  try {
    nlohmann::json json = nlohmann::json::parse(text);
    if (!json.is_object()) throw FileError(path, std::string("expected a JSON object, found ") + json.type_name());
    return json;
  } catch (const nlohmann::json::exception& error) {
    throw FileError(path, std::string("bad JSON: ") + error.what());
  }
}

}  // namespace common
