// Turns a Program into the steps that run it.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/kernel.h"
#include "ir/program.h"
#include "support/hash_table.h"

namespace wick::schedule {

/// Stands for the memory in which one thread keeps a row between the passes of a kernel.
constexpr ir::BufferId kScratch = -1;
/// These stand for a block of a product's sums, and in attention for their softmax.
constexpr ir::BufferId kBlockSums = -2;
constexpr ir::BufferId kBlockWeights = -3;

/// What a kernel that runs on a block is told at each launch. These are symbols with negative slots.
enum class BlockField : uint8_t { Batch, FirstRow, Rows, FirstColumn, Columns, Step };
constexpr int32_t slot_of(BlockField field) { return -1 - static_cast<int32_t>(field); }

constexpr int64_t kAlignment = 64;
inline Size aligned(Size bytes) { return ceil_div(bytes, kAlignment) * kAlignment; }

struct Pointer {
  ir::BufferId buffer;
  Size byte_offset;
};

struct Launch {
  std::string name;
  ir::Kernel kernel;
  std::vector<Pointer> pointers;
  Size scratch_bytes;
  Size work;  // Roughly the lanes of all instructions, or 0 if the kernel cannot be shared among threads.
  std::vector<ir::Origin> origins{};
};

/// With an epilogue, the product's target is not in memory.
struct Multiplication {
  ir::Product product;
  std::optional<Launch> epilogue;
};

/// They read one left operand, and none reads what another writes.
struct Products {
  std::vector<Multiplication> parts;
};

struct Attention {
  ir::Product scores;
  Launch softmax;
  Multiplication mix;
  bool is_causal;
};

/// Its kernels get the number of the step as their batch.
struct Recurrence {
  struct Round {
    ir::Product product;
    Launch kernel;
  };

  std::vector<Round> rounds;
  Size steps;
};
static_assert(slot_of(BlockField::Batch) == ir::kStepSlot);

/// Puts a right operand into panels.
struct Pack {
  ir::View source;
  ir::BufferId target;
  ir::WeightFormat format;
};

/// Turns the rows of a left operand into the words that go with a format.
struct Encode {
  ir::View source;
  ir::View target;
  ir::WeightFormat format;
};

using Step = std::variant<Launch, Products, Attention, Recurrence, Pack, Encode, ir::Check, ir::Invocation>;

/// The buffers that a step needs in memory.
std::vector<ir::BufferId> buffers_of(const Step& step);

struct Place {
  ir::Buffer::Kind kind;
  int32_t source;
  Size arena_offset;
};

struct Sequence {
  std::vector<Step> steps;
  HashMap<ir::BufferId, Place> places;
  Size arena_bytes;
};

/// Its steps read frozen inputs alone, and write the constant as their one output.
struct Constant {
  Sequence sequence;
  int64_t bytes;
};

struct Schedule {
  Sequence sequence;
  std::vector<Constant> constants;
};

/// `observe` hears of each pass that may have changed the program's stages.
Schedule make_schedule(ir::Program& program, absl::FunctionRef<void(ir::Pass)> observe = [](ir::Pass) {});

std::string to_string(const Schedule& schedule);
/// Throws std::logic_error unless each buffer has a place, and those that are live together lie apart in this call.
void verify(const ir::Program& program, const Schedule& schedule);

}  // namespace wick::schedule
