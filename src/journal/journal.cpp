#include "journal/journal.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "journal/log.h"

namespace wick::detail {
namespace {

constexpr size_t kMostRows = 1024;

Event event_of(const Cause& cause, const CallSite* site, int64_t count) {
  return {.what = cause.subject.empty() ? std::string(cause.reason) : absl::StrCat(cause.subject, ": ", cause.reason),
          .where = site != nullptr ? describe(*site) : "",
          .hint = std::string(cause.hint),
          .count = count};
}

std::vector<Event>& events_of(Report& report, EventKind kind) {
  if (kind == EventKind::Break || kind == EventKind::Fallback)
    return kind == EventKind::Break ? report.breaks : report.fallbacks;
  return kind == EventKind::Recompile ? report.recompiles : report.notes;
}

}  // namespace

std::string_view name_of(EventKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"graph break", "fallback", "recompile", "note"};
  return kNames[static_cast<size_t>(kind)];
}

std::string to_string(EventKind kind, const Event& event) {
  std::string text(name_of(kind));
  if (event.count > 1) absl::StrAppend(&text, " x", event.count);
  if (event.time.count() > 0)
    absl::StrAppendFormat(&text, " (%.3g ms)", std::chrono::duration<double, std::milli>(event.time).count());
  if (!event.where.empty()) absl::StrAppend(&text, " at ", event.where);
  absl::StrAppend(&text, ": ", event.what, ".");
  if (!event.hint.empty()) absl::StrAppend(&text, "\n  ", event.hint);
  return text;
}

Stats Counters::snapshot() const {
  return {.calls = calls.total(),
          .graph_runs = graph_runs.total(),
          .reference_runs = reference_runs.total(),
          .compiles = compiles.total(),
          .recompiles = recompiles.total(),
          .graph_breaks = graph_breaks.total(),
          .compiled_ops = compiled_ops.total(),
          .fallback_ops = fallback_ops.total(),
          .kernel_launches = kernel_launches.total(),
          .memory_bytes = memory_bytes.total(),
          .compile_time = std::chrono::nanoseconds(compile_nanoseconds.total()),
          .compile_work = compile_work.total(),
          .failed_compiles = failed_compiles.total()};
}

std::pair<Counter*, bool> Journal::count(const Cause& cause, const CallSite* site) {
  const absl::MutexLock lock(&mutex_);
  Cause kept = cause;
  if (rows_.size() >= kMostRows && !index_.contains(Key{site, cause.reason, cause.subject})) {
    kept = {cause.kind, "other causes", "The report is full.", name_of(cause.kind)};
    site = nullptr;
  }
  if (const auto found = index_.find(Key{site, kept.reason, kept.subject}); found != index_.end()) {
    ++found->second->count;
    return {found->second->nanoseconds.get(), false};
  }
  Row& row = rows_.emplace_back(
      Row{kept.kind, site, std::string(kept.reason), std::string(kept.hint), std::string(kept.subject), 1});
  index_[Key{site, row.reason, row.subject}] = &row;
  return {row.nanoseconds.get(), true};
}

Counter& Journal::record(const Cause& cause, const CallSite* site) {
  const bool is_about_tracing = cause.kind == EventKind::Break || cause.kind == EventKind::Fallback;
  // Different addresses may be one line of source, so the message decides whether it is new.
  const auto [nanoseconds, is_new] = count(cause, site);
  if (is_new && logs(is_about_tracing ? Topic::Breaks : Topic::Recompiles)) {
    log_once(to_string(cause.kind, event_of(cause, site, 1)), LogLevel::Info);
  }
  return *nanoseconds;
}

void Journal::warn_of(const Cause& cause) {
  if (count(cause, nullptr).second) log_once(to_string(cause.kind, event_of(cause, nullptr, 1)), LogLevel::Warning);
}

std::string Journal::message(const Cause& cause, const CallSite* site) const {
  return absl::StrCat(name_, name_.empty() ? "" : ": ", to_string(cause.kind, event_of(cause, site, 1)));
}

void Journal::fill(Report& report) const {
  const std::deque<Row> rows = [&] {
    const absl::MutexLock lock(&mutex_);
    return rows_;
  }();
  report.name = name_;
  for (const Row& row : rows) {
    Event event = event_of({row.kind, row.reason, row.hint, row.subject}, row.site, row.count);
    event.time = std::chrono::nanoseconds(row.nanoseconds->total());
    std::vector<Event>& events = events_of(report, row.kind);
    const auto twin = std::ranges::find_if(
        events, [&](const Event& other) { return other.what == event.what && other.where == event.where; });
    if (twin == events.end()) {
      events.push_back(event);
    } else {
      twin->count += event.count;
      twin->time += event.time;
    }
  }
  std::ranges::stable_sort(report.fallbacks, std::greater(), &Event::time);
}

void Journal::log(std::string_view message, LogLevel level) const {
  detail::log(level, absl::StrCat(name_, name_.empty() ? "" : ": ", message));
}

void Journal::log_once(const std::string& message, LogLevel level) {
  {
    const absl::MutexLock lock(&mutex_);
    if (logged_.size() >= kMostRows || !logged_.insert(message)) return;
  }
  log(message, level);
}

void Journal::warn_once(std::string_view message) { log_once(std::string(message), LogLevel::Warning); }

}  // namespace wick::detail
