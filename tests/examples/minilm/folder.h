#pragma once

#include <common/safetensors.h>
#include <minilm/config.h>

#include <catch2/matchers/catch_matchers_predicate.hpp>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace minilm::test {

struct NamedTensor {
  std::string name;
  common::Shape shape;
  std::vector<float> values;
};

/// A temporary folder, for the tiny files that stand in for the published model.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  void write(const std::string& name, std::string_view bytes) const;
  void write_config(const Config& config) const;
  /// Sets a key of a JSON file to `value`, which is JSON text.
  void set(const std::string& name, const std::string& key, const std::string& value) const;

  /// Matches a message that names this folder's file `name` and contains `cause`.
  [[nodiscard]] auto blames(const std::string& name, const std::string& cause) const {
    const std::string prefix = (path_ / name).string() + ": ";
    return Catch::Matchers::Predicate<std::string>(
        [=](const std::string& text) { return text.starts_with(prefix) && text.find(cause) != std::string::npos; },
        prefix + "... " + cause);
  }

 private:
  std::filesystem::path path_;
};

std::string safetensors_bytes(std::string_view header, std::string_view data);
std::string safetensors_bytes(const std::vector<NamedTensor>& tensors);

}  // namespace minilm::test
