// A stretch of bytecode for one signature: where its graph finds its inputs, and what becomes of its outputs. With
// that, a call needs neither the instructions nor the graph.
#pragma once

#include <absl/container/fixed_array.h>

#include <list>

#include "cache/executor.h"
#include "model/signature.h"

namespace wick::detail {

struct Segment {
  /// One of the graph's inputs, which lies in one of the signature's tensors.
  struct Input {
    int32_t number;
    int32_t tensor;
    int64_t first_byte;
    int64_t bytes;
    bool is_written;
  };
  /// Two inputs that share memory, of which the first is written.
  struct Overlap {
    int32_t written;
    int32_t other;
    int64_t distance;

    bool operator==(const Overlap&) const = default;
  };
  /// Memory for results. The first are the graph's outputs.
  struct Memory {
    int64_t bytes = 0;
    c10::Storage constant{};  // If it has one, it is that storage...
    bool is_copied = false;   // ...or a copy of it.
  };
  struct Result {
    enum class Source : uint8_t { Undefined, Earlier, Read, ViewOfRead, Memory };

    Source source = Source::Undefined;
    int32_t index = 0;  // Among the results, the signature's tensors or the memories.
    c10::ScalarType dtype{};
    c10::DimVector sizes{};
    c10::DimVector strides{};
    int64_t offset = 0;
    bool is_wrapped_number = false;
  };
  struct Fallback {
    std::string_view name;
    const char* reason;
    const CallSite* site;
    Counter* nanoseconds;  // That have not been reported yet.
  };

  [[nodiscard]] int64_t bytes() const;

  int32_t end = 0;
  /// Whether the instruction at its end needs data, and why unless it only asks for a value.
  bool hands_over = false;
  const char* reason = nullptr;

  bool has_work = false;
  bool has_writes = false;
  int64_t operators = 0;
  Shortcut shortcut;
  std::vector<char*> addresses;  // By input. Those of constants are final.
  std::vector<int64_t> serials;
  std::vector<c10::Storage> scalars;  // Made for it, and among its inputs.
  std::vector<Input> inputs;
  std::vector<Overlap> overlaps;
  std::vector<Fallback> fallbacks;  // Inside its graph.

  std::vector<Memory> memories;
  size_t output_count = 0;
  std::vector<Result> results;
  /// The values that it sets. Each tensor in them stands for the next of the results.
  std::vector<std::pair<Ref, c10::IValue>> assignments;
  std::vector<Ref> dying;
  std::list<Share> shares;  // Of the totals that count its bytes.
};

/// The memory of one run of a segment.
class SegmentRun {
 public:
  SegmentRun(const Segment& segment, const Signature& signature);

  [[nodiscard]] GraphMemory memory(CallLog& calls) const;
  [[nodiscard]] std::vector<Segment::Overlap> find_overlaps() const;
  /// After the graph has run.
  void assign(Frame& frame) const;

 private:
  [[nodiscard]] at::Tensor make(const Segment::Result& result) const;

  const Segment& segment_;
  std::span<const Signature::Tensor> tensors_;
  absl::FixedArray<char*, 256> addresses_;  // Of the inputs, and then of the outputs.
  absl::InlinedVector<c10::Storage, 4> storages_;
};

}  // namespace wick::detail
