#pragma once

#include <wick/detail/export.h>

#include <functional>
#include <string_view>

namespace wick {

enum class LogLevel { Info, Warning };

using LogHandler = std::function<void(LogLevel level, std::string_view message)>;

/// Sends wick's messages to `handler` instead of stderr. An empty handler restores stderr.
/// The handler is called by one thread at a time, and must not use wick or tensors.
WICK_API void set_log_handler(LogHandler handler);

}  // namespace wick
