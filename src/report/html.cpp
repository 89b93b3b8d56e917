// The report as a page. It has no script and fetches nothing, and tells the browser to allow neither.
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <wick/report.h>

#include <algorithm>
#include <ostream>
#include <span>

#include "journal/journal.h"
#include "report/drawing.h"
#include "report/html_style.h"
#include "report/markup.h"

namespace wick::detail {
namespace {

using Nanoseconds = std::chrono::nanoseconds;

Nanoseconds time_of(const GraphSummary& graph) {
  Nanoseconds total{0};
  for (const KernelSummary& kernel : graph.kernels) total += kernel.time;
  return total;
}

std::string time_per_run(Nanoseconds total, int64_t runs) {
  if (total.count() <= 0 || runs <= 0) return "";
  const double micros = std::chrono::duration<double, std::micro>(total).count() / static_cast<double>(runs);
  return micros < 1000 ? absl::StrFormat("%.1f µs", micros) : absl::StrFormat("%.2f ms", micros / 1000);
}

void add_share(Markup& page, Nanoseconds part, Nanoseconds whole) {
  const double percent = 100 * std::chrono::duration<double>(part) / std::max(whole, Nanoseconds(1));
  page.add(R"(<td class="number">)");
  if (whole.count() > 0) page.add(R"(%.1f%%<span class="bar"><i style="width:%.1f%%"></i></span>)", percent, percent);
  page.add("</td>");
}

/// The launches of one piece of code, such as the same kernel in each layer.
struct KernelGroup {
  std::string_view name;
  std::string_view assembly;
  size_t number;
  int64_t launches = 0;
  Nanoseconds time{0};
};

class GraphSection {
 public:
  GraphSection(Markup& page, const GraphSummary& graph, size_t number) : page_(page), graph_(graph), number_(number) {
    absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> numbers;
    for (const KernelSummary& kernel : graph.kernels) {
      const std::string_view assembly =
          has_listing() ? graph.listing->kernels[group_of_.size()].assembly : std::string_view();
      const size_t group = numbers.try_emplace({kernel.name, assembly}, groups_.size()).first->second;
      if (group == groups_.size()) groups_.push_back({kernel.name, assembly, group});
      ++groups_[group].launches;
      groups_[group].time += kernel.time;
      group_of_.push_back(group);
    }
    std::ranges::stable_sort(groups_, std::greater(), &KernelGroup::time);
  }

  void add(const std::string& title, bool is_open) {
    page_.add("<section id=\"g%d\"><h2>%s</h2>\n", number_, title);
    if (graph_.deviation)
      page_.add("<p>Error against eager: %s</p>\n", absl::StrFormat("%s", absl::FormatStreamed(*graph_.deviation)));
    add_guards();
    if (graph_.kernels.empty()) {
      page_.add("<p>It has no kernels: it runs on the reference backend, or has nothing to compute.</p>\n");
    } else {
      add_kernels();
    }
    if (has_listing()) add_drawing(draw(*graph_.listing, names()), is_open);
    page_.add("</section>\n");
  }

 private:
  static constexpr size_t kMostOpenGuards = 12;
  static constexpr double kLanePixels = 13;
  static constexpr double kMostGutterPixels = 260;

  /// The caller may have changed the report.
  [[nodiscard]] bool has_listing() const {
    return graph_.listing != nullptr && graph_.listing->kernels.size() == graph_.kernels.size();
  }

  [[nodiscard]] std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    all.reserve(graph_.kernels.size());
    for (const KernelSummary& kernel : graph_.kernels) all.push_back(kernel.name);
    return all;
  }

  void add_guards() {
    page_.add("<details%s><summary>Guards (%d)</summary><ul>\n", graph_.guards.size() <= kMostOpenGuards ? " open" : "",
              graph_.guards.size());
    for (const std::string& guard : graph_.guards) page_.add("<li><code>%s</code></li>\n", guard);
    page_.add("</ul></details>\n");
  }

  void add_kernels() {
    page_.add(R"(<table><tr><th>Kernel</th><th class="number">Launches</th><th class="number">Time a run</th>)"
              R"(<th class="number">Share</th></tr>)");
    const Nanoseconds total = time_of(graph_);
    for (const KernelGroup& group : groups_) {
      page_.add("\n<tr id=\"g%dk%d\"><td>", number_, group.number);
      if (group.assembly.empty()) {
        page_.add("<code>%s</code>", group.name);
      } else {
        page_.add(
            R"(<details><summary><code>%s</code> <span class="faint">assembly</span></summary><pre>%s</pre></details>)",
            group.name, group.assembly);
      }
      page_.add(R"(</td><td class="number">%d</td><td class="number">%s</td>)", group.launches,
                time_per_run(group.time, graph_.runs));
      add_share(page_, group.time, total);
      page_.add("</tr>");
    }
    page_.add("</table>\n");
  }

  void add_drawing(const Drawing& drawing, bool is_open) {
    const auto lanes = static_cast<double>(std::max<size_t>(drawing.lanes, 1));
    const double pitch = std::min(kLanePixels, kMostGutterPixels / lanes);
    const double gutter = lanes * pitch + 2 * kLanePixels;
    page_.add(R"(<details%s><summary>Drawing</summary><p class="faint">Each box is a kernel, and they run from top to )"
              "bottom. A tinted box fuses several operators. A hollow dot takes no time of its own: an input, a view, "
              "or work that was folded or unused. Sizes are those of the call that was compiled.</p>\n"
              R"(<div class="drawing" style="--row:%dpx;--gutter:%.0fpx">)",
              is_open ? " open" : "", kRowPixels, gutter);
    add_edges(drawing, pitch, gutter);
    for (const Drawing::Box& box : drawing.boxes) add_box(drawing, box);
    page_.add("</div></details>\n");
  }

  void add_edges(const Drawing& drawing, double pitch, double width) {
    const auto x = [&](size_t row) { return kLanePixels + 3 + pitch * static_cast<double>(drawing.rows[row].lane); };
    const auto y = [](size_t row) { return row * kRowPixels + kRowPixels / 2; };
    page_.add(R"(<svg width="%.0f" height="%d" aria-hidden="true"><path d=")", width, drawing.rows.size() * kRowPixels);
    for (size_t row = 0; row < drawing.rows.size(); ++row) {
      for (const size_t source : drawing.rows[row].sources) {
        const size_t bend = y(row) - kRowPixels / 2;
        page_.add("M%.1f %dV%dC%.1f %d %.1f %d %.1f %d", x(source), y(source), y(row - 1), x(source), bend, x(row),
                  bend, x(row), y(row));
      }
    }
    page_.add("\"/>\n");
    for (size_t row = 0; row < drawing.rows.size(); ++row) {
      if (drawing.rows[row].node == Drawing::kNone) continue;
      page_.add(R"(<circle cx="%.1f" cy="%d" r="3.5" class="%s"/>)", x(row), y(row),
                drawing.rows[row].is_computed ? "computed" : "");
    }
    page_.add("</svg>\n");
  }

  void add_box(const Drawing& drawing, const Drawing::Box& box) {
    const auto rows = std::span(drawing.rows).subspan(box.begin + 1, box.end - box.begin - 1);
    const auto operators = std::ranges::count(rows, true, &Drawing::Row::is_computed);
    page_.add(R"(<div class="%s">)", operators > 1 ? "box fused" : "box");
    if (box.repeats > 0) {
      Nanoseconds time{0};
      for (const KernelSummary& kernel : std::span(graph_.kernels).subspan(box.kernel, box.repeats * box.period))
        time += kernel.time;
      page_.add(
          "<div><span>%s</span>The %s above, %d more %s</div>\n<div class=\"faint\">They are not drawn.</div></div>",
          time_per_run(time, graph_.runs), box.period > 1 ? absl::StrCat(box.period, " kernels") : "kernel",
          box.repeats, box.repeats > 1 ? "times" : "time");
      return;
    }
    if (box.kernel == Drawing::kNone) {
      page_.add("<div>In no kernel</div>\n");
    } else {
      const KernelSummary& kernel = graph_.kernels[box.kernel];
      page_.add("<div><span>%s</span><a href=\"#g%dk%d\">%s</a>%s</div>\n", time_per_run(kernel.time, graph_.runs),
                number_, group_of_[box.kernel], kernel.name,
                operators > 1 ? absl::StrCat(", ", operators, " fused") : "");
    }
    for (const Drawing::Row& row : rows) {
      const std::string& text = graph_.listing->nodes[row.node].text;
      page_.add("<div class=\"%s\" title=\"%s\">%s</div>\n", row.is_computed ? "" : "faint", text, text);
    }
    page_.add("</div>");
  }

  Markup& page_;
  const GraphSummary& graph_;
  size_t number_;
  std::vector<KernelGroup> groups_;  // The slowest first.
  std::vector<size_t> group_of_;     // By kernel.
};

void add_events(Markup& page, std::string_view title, const std::vector<Event>& events, Nanoseconds total = {}) {
  if (events.empty()) return;
  page.add(R"(<h2>%s</h2><table><tr><th class="number">Count</th>)", title);
  const bool are_timed = events[0].time.count() > 0;
  if (are_timed) page.add(R"(<th class="number">Time in all</th><th class="number">Share</th>)");
  page.add("<th>Cause</th></tr>");
  for (const Event& event : events) {
    page.add("\n<tr><td class=\"number\">%d</td>", event.count);
    if (are_timed) {
      page.add(R"(<td class="number">%s</td>)", time_per_run(event.time, 1));
      add_share(page, event.time, total);
    }
    page.add("<td>%s", event.what);
    if (!event.where.empty()) page.add(", at <code>%s</code>", event.where);
    page.add(R"(<div class="faint">%s</div></td></tr>)", event.hint);
  }
  page.add("</table>\n");
}

/// Of kernels and fallbacks. Zero unless the kernels were timed.
Nanoseconds time_of_all(const Report& report) {
  Nanoseconds total{0};
  for (const GraphSummary& graph : report.graphs) total += time_of(graph);
  if (total.count() == 0 && !report.graphs.empty()) return total;
  for (const Event& fallback : report.fallbacks) {
    if (fallback.hint != kHintOfStep) total += fallback.time;  // A step's is in its graph's.
  }
  return total;
}

std::vector<std::string> titles_of(const std::vector<GraphSummary>& graphs) {
  absl::flat_hash_map<int64_t, int> versions;
  std::vector<std::string> titles;
  titles.reserve(graphs.size());
  for (const GraphSummary& graph : graphs) {
    titles.push_back(absl::StrCat("Graph ", graph.id, ", version ", ++versions[graph.id]));
  }
  return titles;
}

void add_contents(Markup& page, const std::vector<GraphSummary>& graphs, const std::vector<std::string>& titles) {
  Nanoseconds total{0};
  for (const GraphSummary& graph : graphs) total += time_of(graph);
  page.add("<h2>Graphs</h2><table><tr><th>Graph</th>");
  for (const char* heading : {"Operators", "Kernels", "Runs", "Time a run", "Share"}) {
    page.add(R"(<th class="number">%s</th>)", heading);
  }
  for (size_t number = 0; number < graphs.size(); ++number) {
    const GraphSummary& graph = graphs[number];
    page.add("</tr>\n<tr><td><a href=\"#g%d\">%s</a></td>", number, titles[number]);
    for (const int64_t count : {graph.operators, std::ssize(graph.kernels), graph.runs}) {
      page.add(R"(<td class="number">%d</td>)", count);
    }
    page.add(R"(<td class="number">%s</td>)", time_per_run(time_of(graph), graph.runs));
    add_share(page, time_of(graph), total);
  }
  page.add("</tr></table>\n");
}

void add_graphs(Markup& page, const std::vector<GraphSummary>& graphs) {
  if (graphs.empty()) return page.add("<p>No graph is compiled.</p>\n");
  const std::vector<std::string> titles = titles_of(graphs);
  add_contents(page, graphs, titles);
  if (std::ranges::none_of(graphs, [](const GraphSummary& graph) { return graph.listing != nullptr; })) {
    page.add("<p>For drawings, times and assembly, compile with <code>Options::profile</code>.</p>\n");
  }
  const GraphSummary& slowest = *std::ranges::max_element(graphs, {}, time_of);
  for (size_t number = 0; number < graphs.size(); ++number) {
    GraphSection(page, graphs[number], number).add(titles[number], &graphs[number] == &slowest);
  }
}

}  // namespace
}  // namespace wick::detail

void wick::write_html(std::ostream& out, const Report& report, std::string_view preface) {
  using namespace detail;
  Markup page;
  const std::string title = report.name.empty() ? "wick" : "wick: " + report.name;
  page.add("<title>%s</title></head>\n<body><h1>%s</h1>\n", title, title);
  if (!preface.empty()) page.add("<pre>%s</pre>\n", preface);
  if (report.breaks.empty() && report.fallbacks.empty()) page.add("<p>No graph breaks and no fallbacks.</p>\n");
  add_events(page, "Fallbacks", report.fallbacks, time_of_all(report));
  add_events(page, "Graph breaks", report.breaks);
  add_events(page, "Recompiles", report.recompiles);
  add_events(page, "Notes", report.notes);
  add_graphs(page, report.graphs);
  out << R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>)"
      << kHtmlStyle << "</style>\n"
      << page.html() << "</body></html>\n";
}
