#include "output_path.h"

#include <algorithm>

#include "common/file.h"
#include "export.h"

namespace minilm {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool lies_under(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_relative(fs::canonical(folder));
  return !way.empty() && *way.begin() != "..";
}

/// A folder's entries may be links to files elsewhere, as in Hugging Face's cache.
bool belongs_to(const fs::path& file, const fs::path& folder) {
  std::error_code ignored;
  return lies_under(fs::canonical(file, ignored), folder) ||
         lies_under(fs::canonical(fs::absolute(file).parent_path()), folder) ||
         std::ranges::any_of(fs::directory_iterator(folder),
                             [&](const fs::path& entry) { return is_same_file(entry, file); });
}

bool is_earlier_output(const fs::path& file) {
  std::ifstream in = common::open_input(file);
  return fs::is_empty(file) || starts_as_written_json(in);
}

}  // namespace

void check_output_path(const fs::path& output, const fs::path& input, const fs::path& model_folder) {
  if (std::error_code ignored; !fs::is_regular_file(output, ignored)) return;
  if (is_same_file(output, input)) {
    throw common::FileError(output, "--json would overwrite the sentences that --file reads. Name another file.");
  }
  if (belongs_to(output, model_folder) && !is_earlier_output(output)) {
    throw common::FileError(output, "--json would overwrite a file of the model's folder. Name another file.");
  }
}

}  // namespace minilm
