#include "report/environment.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <wick/error.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "report/log.h"

namespace wick::detail {
namespace {

std::string value_of(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): wick never sets one
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value != nullptr ? value : ""));
}

size_t position_among(std::initializer_list<std::string_view> choices, std::string_view word, const char* variable) {
  const auto* found = std::ranges::find(choices, word);
  if (found != choices.end()) return found - choices.begin();
  throw Error(absl::StrCat(variable, " has \"", word, "\", which is none of: ", absl::StrJoin(choices, ", ")));
}

bool is_switched_on(const char* variable) {
  const std::string value = value_of(variable);
  return !value.empty() &&
         position_among({"0", "1", "false", "true", "off", "on", "no", "yes"}, value, variable) % 2 == 1;
}

x86::Isa read_isa() {
  const x86::Isa host = x86::host_isa();
  const std::string name = value_of("WICK_ISA");
  if (name.empty()) return host;
  const auto wanted = static_cast<x86::Isa>(position_among({"none", "avx2", "avx512"}, name, "WICK_ISA"));
  if (wanted > host)
    log(LogLevel::Warning, absl::StrCat("WICK_ISA is ", name, ", which this CPU lacks. Using ", name_of(host), "."));
  return std::min(wanted, host);
}

}  // namespace

Environment Environment::read() {
  Environment environment;
  const std::string topics = value_of("WICK_LOG");
  for (const std::string_view topic : absl::StrSplit(topics, absl::ByAnyChar(",; "), absl::SkipEmpty())) {
    environment.topics.set(
        position_among({"recompiles", "breaks", "guards", "graphs", "ir", "asm"}, topic, "WICK_LOG"));
  }
  environment.isa = read_isa();
  environment.is_disabled = is_switched_on("WICK_DISABLE");
  environment.writes_perf_map = is_switched_on("WICK_PERF_MAP");
  environment.validates_assembly = is_switched_on("WICK_VALIDATE_ASM");
  return environment;
}

}  // namespace wick::detail
