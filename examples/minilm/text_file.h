#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace minilm {

/// The lines of a UTF-8 or UTF-16 file, as UTF-8. A line ends with LF, CRLF, CR or the end of the file.
std::vector<std::string> read_lines(const std::filesystem::path& path);

/// The lines that are not blank, trimmed. A file with none is an error.
std::vector<std::string> read_sentences(const std::filesystem::path& path);

}  // namespace minilm
