#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "catalog.h"

namespace wick::bench {

/// What one warm call through wick does.
struct WickCall {
  int64_t kernels = 0;
  int64_t breaks = 0;
  int64_t fallbacks = 0;
  int64_t graph_runs = 0;
  int64_t reference_runs = 0;
};

/// What is known of a contender on a workload, besides its speed.
struct Profile {
  double compile_seconds = 0;
  double error = 0;
  std::optional<int64_t> peak_bytes{};  ///< Of the tensors that a warm call allocates.
  std::optional<int64_t> kept_bytes{};  ///< By wick between calls: code, arenas and packed weights.
  std::optional<WickCall> wick{};
  std::optional<double> binding_seconds{};  ///< Already subtracted from a peer's times.
  std::string note{};
};

/// One way to run one workload: compiled, warm and checked against eager. Any step throws if it fails.
class Contender {
 public:
  Contender() = default;
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  virtual ~Contender() = default;

  /// Calls the workload for about `seconds`, and returns the seconds for one call.
  virtual double round(double seconds) = 0;
  [[nodiscard]] virtual Profile profile() const = 0;
};

inline constexpr std::string_view kEager = "eager";
inline constexpr std::string_view kTorchScript = "torchscript";
inline constexpr std::string_view kWick = "wick";
inline constexpr std::string_view kWickSymbolic = "wick_symbolic";
inline constexpr std::string_view kWickUnfrozen = "wick_unfrozen";
inline constexpr std::array kLocalContenders{kEager, kTorchScript, kWick, kWickSymbolic, kWickUnfrozen};

inline bool is_wick(std::string_view contender) { return contender.starts_with(kWick); }

/// Makes one of kLocalContenders, which run in this process.
std::unique_ptr<Contender> make_local_contender(std::string_view name, std::shared_ptr<const Workload> workload);

}  // namespace wick::bench
