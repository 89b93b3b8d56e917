#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "precision_names.h"

namespace common {

inline CLI::Option* add_precision_option(CLI::App& app, wick::Precision& precision) {
  const auto set = [&precision](const std::string& name) { precision = precisions().at(name); };
  return app.add_option_function<std::string>("--precision", set, "Of the products with weights (default: exact)")
      ->check(CLI::IsMember(precisions()));
}

}  // namespace common
