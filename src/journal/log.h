#pragma once

#include <wick/log.h>

namespace wick::detail {

/// Writes one message through spdlog. It is text, never a format.
void log(LogLevel level, std::string_view message);

}  // namespace wick::detail
