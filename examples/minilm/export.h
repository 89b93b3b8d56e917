#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "tokenizer.h"

namespace minilm {

/// Writes a JSON array with one {"text", "ids", "embedding"} for each sentence. `embeddings` has a row for each.
void write_json(std::ostream& out, const std::vector<std::string>& sentences, const std::vector<Tokens>& tokens,
                std::span<const float> embeddings);

/// Whether the next bytes are those that write_json() begins with.
bool starts_as_written_json(std::istream& in);

}  // namespace minilm
