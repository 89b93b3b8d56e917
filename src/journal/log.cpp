#include "journal/log.h"

#include <absl/base/no_destructor.h>
#include <absl/synchronization/mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/callback_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace wick {
namespace {

/// A logger of wick's own, outside spdlog's registry, which belongs to the host.
class Log {
 public:
  Log() { send_to({}); }

  void send_to(LogHandler handler) {
    spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_sink_st>();
    sink->set_pattern("[wick] %v");
    if (handler) {
      sink = std::make_shared<spdlog::sinks::callback_sink_st>([handler = std::move(handler)](const auto& message) {
        handler(message.level == spdlog::level::warn ? LogLevel::Warning : LogLevel::Info,
                {message.payload.data(), message.payload.size()});
      });
    }
    const absl::MutexLock lock(&mutex_);
    logger_.sinks() = {sink};
  }

  void write(LogLevel level, std::string_view message) {
    const absl::MutexLock lock(&mutex_);
    logger_.log(level == LogLevel::Warning ? spdlog::level::warn : spdlog::level::info,
                spdlog::string_view_t(message.data(), message.size()));
  }

 private:
  absl::Mutex mutex_;
  spdlog::logger logger_{"wick"};
};

Log& the_log() {
  static absl::NoDestructor<Log> log;
  return *log;
}

}  // namespace

void set_log_handler(LogHandler handler) { the_log().send_to(std::move(handler)); }

void detail::log(LogLevel level, std::string_view message) { the_log().write(level, message); }

}  // namespace wick
