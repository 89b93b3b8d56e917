#include "pt2/payloads.h"

#include "pt2/enumerations.h"
#include "pt2/errors.h"

namespace wick::detail {
namespace {

std::vector<int64_t> fixed_integers(Json list) {
  return c10::fmap(list.items(), [](Json item) { return item["as_int"].integer(); });
}

/// The bytes of storage that a tensor needs. Empty if a number is negative or too large.
std::optional<int64_t> needed_bytes(c10::IntArrayRef sizes, c10::IntArrayRef strides, int64_t offset, int64_t element) {
  bool is_wild = offset < 0 || sizes.size() != strides.size() || sizes.size() > kMostDimensions;
  int64_t last = offset;
  int64_t count = 1;
  for (size_t axis = 0; axis < sizes.size() && !is_wild; ++axis) {
    int64_t reach = 0;
    is_wild = sizes[axis] < 0 || strides[axis] < 0 ||
              __builtin_mul_overflow(count, std::max<int64_t>(sizes[axis], 1), &count) ||
              __builtin_mul_overflow(std::max<int64_t>(sizes[axis] - 1, 0), strides[axis], &reach) ||
              __builtin_add_overflow(last, reach, &last);
  }
  if (is_wild || std::max(last, count) >= INT64_MAX / element) return std::nullopt;
  return std::ranges::count(sizes, 0) > 0 ? 0 : (last + 1) * element;
}

}  // namespace

JsonDocument Payloads::read_table(Archive& archive, const std::string& folder, const std::string& name) {
  if (archive.has(folder + archive.model_name() + ".pt"))
    refuse("its weights are pickled, as PyTorch 2.8 saved them. Export the model again with PyTorch 2.13 or later");
  return {text_of(archive.read(name, kMostJsonBytes)), name};
}

Payloads::Payloads(Archive& archive, const std::string& kind)
    : archive_(archive),
      folder_("data/" + kind + "/"),
      table_name_(folder_ + archive.model_name() + "_" + kind + "_config.json"),
      table_(read_table(archive, folder_, table_name_)) {
  for (const auto& [name, entry] : table_.root()["config"].members()) entries_.emplace(name, entry);
}

at::Tensor Payloads::read(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) refuse_as_corrupt("it has no weight ", in_quotes(name));
  const Json entry = found->second;
  if (entry["use_pickle"].flag()) {
    refuse("the weight ", in_quotes(name), " is pickled, as a tensor subclass is, and wick unpickles nothing. Export ",
           "plain tensors, as after torchao.utils.unwrap_tensor_subclass, or use Options::precision to quantise");
  }
  const Json meta = entry["tensor_meta"];
  if (read_layout(meta["layout"]) != c10::kStrided)
    refuse("the weight ", in_quotes(name), " is sparse. Export it as a dense tensor");
  const std::string_view record = entry["path_name"].text();
  c10::Storage& storage = storages_[record];
  if (!storage) storage = archive_.read(absl::StrCat(folder_, record));

  const caffe2::TypeMeta dtype = c10::scalarTypeToTypeMeta(read_dtype(meta["dtype"]));
  const std::vector<int64_t> sizes = fixed_integers(meta["sizes"]);
  const std::vector<int64_t> strides = fixed_integers(meta["strides"]);
  const int64_t offset = meta["storage_offset"]["as_int"].integer();
  const std::optional<int64_t> bytes = needed_bytes(sizes, strides, offset, static_cast<int64_t>(dtype.itemsize()));
  if (bytes > 0 && storage.nbytes() == 0)
    refuse("the weight ", in_quotes(name), " has no data. Export the model with real weights, not on the meta device");
  if (!bytes || std::cmp_greater(*bytes, storage.nbytes()))
    refuse_as_corrupt("the weight ", in_quotes(name), " does not fit the ", storage.nbytes(), " bytes of its record");
  auto tensor = c10::make_intrusive<c10::TensorImpl>(c10::Storage(storage), c10::DispatchKey::CPU, dtype);
  tensor->set_sizes_and_strides(sizes, strides, *bytes == 0 ? 0 : offset);
  return at::Tensor(std::move(tensor));
}

}  // namespace wick::detail
