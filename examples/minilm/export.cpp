#include "export.h"

#include <istream>
#include <nlohmann/json.hpp>
#include <ostream>

namespace minilm {

void write_json(std::ostream& out, const std::vector<std::string>& sentences, const std::vector<Tokens>& tokens,
                std::span<const float> embeddings) {
  // One row at a time: a JSON tree of a whole file would take several times the embeddings' memory.
  out << '[';
  for (size_t i = 0; i < sentences.size(); ++i) {
    const size_t width = embeddings.size() / sentences.size();
    const nlohmann::ordered_json row{
        {"text", sentences[i]}, {"ids", tokens[i]}, {"embedding", embeddings.subspan(i * width, width)}};
    out << (i == 0 ? "\n" : ",\n") << row;
  }
  out << "\n]\n";
}

bool starts_as_written_json(std::istream& in) {
  constexpr std::string_view kStart = "[\n{\"text\":";
  std::string start(kStart.size(), '\0');
  return in.read(start.data(), std::ssize(start)) && start == kStart;
}

}  // namespace minilm
