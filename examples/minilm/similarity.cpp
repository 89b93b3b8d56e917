#include "similarity.h"

#include <algorithm>
#include <functional>
#include <iomanip>
#include <ostream>

#include "common/utf8.h"
#include "words.h"

namespace minilm {
namespace {

constexpr size_t kMaxTableRows = 10;
constexpr size_t kPairsShown = 10;
constexpr size_t kMaxShownLength = 100;
constexpr int64_t kTileRows = 1024;

/// Keeps `best` sorted and at most `count` long. Of equal pairs, the one offered first wins.
void offer(std::vector<Pair>& best, size_t count, Pair pair) {
  if (best.size() == count && (count == 0 || pair.similarity <= best.back().similarity)) return;
  best.insert(std::ranges::upper_bound(best, pair.similarity, std::greater{}, &Pair::similarity), pair);
  if (best.size() > count) best.pop_back();
}

void offer_tile(std::vector<Pair>& best, size_t count, const at::Tensor& embeddings, int64_t top, int64_t left) {
  const at::Tensor tile = embeddings.slice(0, top, top + kTileRows).mm(embeddings.slice(0, left, left + kTileRows).t());
  const auto values = tile.accessor<float, 2>();
  for (int64_t i = 0; i < values.size(0); ++i) {
    for (int64_t j = top == left ? i + 1 : 0; j < values.size(1); ++j) {
      offer(best, count, {.first = top + i, .second = left + j, .similarity = values[i][j]});
    }
  }
}

/// A sentence on one line, with nothing that a terminal would act on.
std::string excerpt(const std::string& sentence) {
  std::u32string text = common::decode_utf8(sentence).value_or(U"");
  if (text.size() > kMaxShownLength) text.replace(kMaxShownLength - 3, std::u32string::npos, U"...");
  std::ranges::replace_if(text, [](char32_t c) { return c <= 0xA0 && is_invisible(c); }, U' ');
  return common::encode_utf8(text);
}

void print_table(std::ostream& out, const std::vector<std::string>& sentences, const at::Tensor& embeddings) {
  const at::Tensor table = embeddings.mm(embeddings.t());
  const auto values = table.accessor<float, 2>();
  out << "Cosine similarity\n  ";
  for (int64_t j = 0; j < values.size(1); ++j) out << std::setw(7) << j + 1;
  out << '\n';
  for (int64_t i = 0; i < values.size(0); ++i) {
    out << std::setw(2) << i + 1;
    for (int64_t j = 0; j < values.size(1); ++j) out << std::setw(7) << values[i][j];
    out << "  " << excerpt(sentences[static_cast<size_t>(i)]) << '\n';
  }
}

void print_pairs(std::ostream& out, const std::vector<std::string>& sentences, const at::Tensor& embeddings) {
  out << "Closest pairs of " << sentences.size() << " sentences, by cosine similarity\n";
  for (const Pair& pair : closest_pairs(embeddings, kPairsShown)) {
    out << std::setw(7) << pair.similarity << "  " << excerpt(sentences[static_cast<size_t>(pair.first)]) << '\n';
    out << std::setw(7) << "" << "  " << excerpt(sentences[static_cast<size_t>(pair.second)]) << '\n';
  }
}

}  // namespace

std::vector<Pair> closest_pairs(const at::Tensor& embeddings, size_t count) {
  std::vector<Pair> best;
  for (int64_t top = 0; top < embeddings.size(0); top += kTileRows) {
    for (int64_t left = top; left < embeddings.size(0); left += kTileRows)
      offer_tile(best, count, embeddings, top, left);
  }
  return best;
}

void print_similarities(std::ostream& out, const std::vector<std::string>& sentences, const at::Tensor& embeddings) {
  out << std::fixed << std::setprecision(3);
  if (sentences.size() <= kMaxTableRows) {
    print_table(out, sentences, embeddings);
  } else {
    print_pairs(out, sentences, embeddings);
  }
}

}  // namespace minilm
