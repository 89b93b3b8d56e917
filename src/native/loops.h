// Loops that no kernel can express, because their course depends on the data. Generated kernels prepare their operands
// and convert their results, so each takes only a few dtypes. Tensors are contiguous unless it says otherwise.
#pragma once

#include "ir/callee.h"

namespace wick::native {

class Loop final : public Callee {
 public:
  explicit constexpr Loop(void (*function)(const Arguments&)) noexcept : function_(function) {}
  void call(const Arguments& arguments) const override { function_(arguments); }

 private:
  void (*function_)(const Arguments&);
};

// These take rows of i32 or i64 keys, along the last axis, and give i64 positions in those rows.

/// In ascending order. Equal keys stay as they came if its number is set, and otherwise end up as std::sort leaves
/// them.
extern const Loop kSort;
/// Of the least keys, with ties as LibTorch's topk breaks them. Its number says whether they must be in order.
extern const Loop kSelectLeast;
enum class Nans : uint8_t { None, Win, AreSkipped };
/// Of the lower median. Its number is a Nans, and the greatest key stands for a NaN.
extern const Loop kMedian;

enum class Scan : uint8_t { Product, LogSumExp, Greatest, Least };
/// Along the middle axis of three, of f32, f64, i32 or i64. Its number is a Scan. The extremes also give positions.
extern const Loop kScan;

enum class Accumulation : uint8_t { Sum, Product, Greatest, Least, Last };
/// Its operands have one shape and any strides: a target, i64 positions, and values of the dtypes of kScan. Its numbers
/// are an Accumulation, the last position, to which they are clamped, and the elements from one to the next.
/// Two values meet only if they differ along no axis on which the target moves, and then in row-major order.
extern const Loop kAccumulate;

/// Numbered as embedding_bag's modes.
enum class Bag : uint8_t { Sum, Mean, Greatest };
/// Reduces bags of rows of a table of f32 or f64, whose rows may be apart. The other operands are the i64 rows, the i64
/// start of each bag, and perhaps a weight for each row. Its numbers are a Bag and a row to skip. It gives the bags'
/// values, their sizes, and for Greatest the row that each value came from.
extern const Loop kBags;
/// From the starts of the bags, the bag of each position.
extern const Loop kBagNumbers;

}  // namespace wick::native
