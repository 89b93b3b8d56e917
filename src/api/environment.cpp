#include "api/environment.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <wick/error.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "journal/log.h"

namespace wick::detail {
namespace {

std::string value_of(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): wick never sets one
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value != nullptr ? value : ""));
}

size_t position_among(std::span<const std::string_view> choices, std::string_view word, const char* variable) {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return found - choices.begin();
  throw Error(absl::StrCat(variable, " has \"", word, "\", which is none of: ", absl::StrJoin(choices, ", ")));
}

bool is_switched_on(const char* variable) {
  constexpr std::array<std::string_view, 8> kSwitches{"0", "1", "false", "true", "off", "on", "no", "yes"};
  const std::string value = value_of(variable);
  return !value.empty() && position_among(kSwitches, value, variable) % 2 == 1;
}

template <size_t kCount>
std::bitset<kCount> set_among(const std::array<std::string_view, kCount>& choices, const char* variable) {
  std::bitset<kCount> set;
  const std::string words = value_of(variable);
  for (const std::string_view word : absl::StrSplit(words, absl::ByAnyChar(",; "), absl::SkipEmpty()))
    set.set(position_among(choices, word, variable));
  return set;
}

Isa read_isa(Isa host) {
  constexpr std::array kIsas{name_of(Isa::None), name_of(Isa::Avx2), name_of(Isa::Avx512)};
  const std::string name = value_of("WICK_ISA");
  const Isa wanted = name.empty() ? host : static_cast<Isa>(position_among(kIsas, name, "WICK_ISA"));
  if (wanted > host)
    log(LogLevel::Warning, absl::StrCat("WICK_ISA is ", name, ", which this CPU lacks. Using ", name_of(host), "."));
  return std::min(wanted, host);
}

}  // namespace

Environment read_environment() {
  constexpr std::array<std::string_view, 8> kTopics{"recompiles", "breaks",   "guards", "graphs",
                                                    "program",    "schedule", "ir",     "asm"};
  const Target host = host_target();
  const Isa isa = read_isa(host.isa);
  return {.topics = set_among(kTopics, "WICK_LOG"),
          .target = host_target(isa),
          .names_isa = isa != host.isa,
          .skipped = set_among(ir::kPassNames, "WICK_SKIP"),
          .is_disabled = is_switched_on("WICK_DISABLE"),
          .writes_perf_map = is_switched_on("WICK_PERF_MAP"),
          .validates_assembly = is_switched_on("WICK_VALIDATE_ASM")};
}

}  // namespace wick::detail
