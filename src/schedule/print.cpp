#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "ir/print.h"
#include "schedule/schedule.h"

namespace wick::schedule {
namespace {

struct StepText {
  std::string operator()(const Launch& launch) const {
    const auto append = [](std::string* out, const Pointer& pointer) {
      *out +=
          pointer.buffer >= 0 ? absl::StrCat("b", pointer.buffer) : (pointer.buffer == kScratch ? "scratch" : "block");
    };
    return absl::StrCat("kernel ", launch.name, "(", absl::StrJoin(launch.pointers, ", ", append), ")");
  }
  std::string operator()(const Multiplication& part) const {
    return absl::StrCat(to_string(part.product), part.epilogue ? "\n    then " + (*this)(*part.epilogue) : "");
  }
  std::string operator()(const Products& products) const {
    const auto append = [&](std::string* out, const Multiplication& part) { *out += (*this)(part); };
    return absl::StrJoin(products.parts, "\n    and ", append);
  }
  std::string operator()(const Attention& attention) const {
    return absl::StrCat(attention.is_causal ? "causal " : "", "attention\n    ", to_string(attention.scores), "\n    ",
                        (*this)(attention.softmax), "\n    ", (*this)(attention.mix));
  }
  std::string operator()(const Recurrence& recurrence) const {
    std::string text = absl::StrCat("repeat ", to_string(recurrence.steps), " times");
    for (const auto& [product, kernel] : recurrence.rounds)
      absl::StrAppend(&text, "\n    ", to_string(product), "\n    ", (*this)(kernel));
    return text;
  }
  std::string operator()(const Pack& pack) const {
    return absl::StrCat("pack b", pack.target, " = ", to_string(pack.source), " in panels of ",
                        pack.format.panel_columns);
  }
  std::string operator()(const Encode& encode) const {
    return absl::StrCat("encode b", encode.target.buffer, " = ", to_string(encode.source));
  }
  std::string operator()(const ir::Check& check) const { return absl::StrCat("check b", check.flag); }
  std::string operator()(const ir::Invocation& call) const { return to_string(call); }
};

void append(std::string& text, const Sequence& sequence) {
  std::set<ir::BufferId> buffers;
  for (const Step& step : sequence.steps) {
    absl::StrAppend(&text, "  ", std::visit(StepText(), step), "\n");
    for (const ir::BufferId buffer : buffers_of(step)) buffers.insert(buffer);
  }
  for (const ir::BufferId buffer : buffers) {
    const Place& place = sequence.places.at(buffer);
    const bool is_in_arena = place.kind == ir::Buffer::Kind::Temporary;
    absl::StrAppend(&text, "  b", buffer, " is ",
                    is_in_arena ? "at " + to_string(place.arena_offset) : to_string(place.kind, place.source), "\n");
  }
  absl::StrAppend(&text, "  the arena has ", to_string(sequence.arena_bytes), " bytes\n");
}

}  // namespace

std::string to_string(const Schedule& schedule) {
  std::string text;
  append(text, schedule.sequence);
  for (size_t number = 0; number < schedule.constants.size(); ++number) {
    absl::StrAppend(&text, "constant ", number, ", of ", schedule.constants[number].bytes, " bytes:\n");
    append(text, schedule.constants[number].sequence);
  }
  return text;
}

}  // namespace wick::schedule
