#pragma once

#include <filesystem>

namespace minilm {

/// Throws FileError if writing to `output` would destroy `input`, which may be empty, or a file of the model.
void check_output_path(const std::filesystem::path& output, const std::filesystem::path& input,
                       const std::filesystem::path& model_folder);

}  // namespace minilm
