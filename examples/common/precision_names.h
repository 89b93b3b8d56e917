#pragma once

#include <wick/precision.h>

#include <map>
#include <string>

namespace common {

inline const std::map<std::string, wick::Precision>& precisions() {
  using enum wick::Precision;
  static const std::map<std::string, wick::Precision> kNames{
      {"exact", Exact}, {"bf16", BFloat16}, {"int8", Int8}, {"int4", Int4}};
  return kNames;
}

}  // namespace common
