#pragma once

#include <wick/precision.h>

#include <CLI/CLI.hpp>
#include <map>
#include <string>

namespace common {

inline CLI::Option* add_precision_option(CLI::App& app, wick::Precision& precision) {
  using enum wick::Precision;
  static const std::map<std::string, wick::Precision> kNames{
      {"exact", Exact}, {"bf16", BFloat16}, {"int8", Int8}, {"int4", Int4}};
  const auto set = [&precision](const std::string& name) { precision = kNames.at(name); };
  return app.add_option_function<std::string>("--precision", set, "Of the products with weights (default: exact)")
      ->check(CLI::IsMember(kNames));
}

}  // namespace common
