#include "safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "file.h"
#include "json.h"

namespace common {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors data is read without conversion");

constexpr int64_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.

std::optional<Shape> parse_sizes(const nlohmann::json& entry, const char* key) {
  const auto is_size = [](const nlohmann::json& n) { return n.is_number_unsigned() && n.get<int64_t>() >= 0; };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::ranges::all_of(*list, is_size)) return std::nullopt;
  return list->get<Shape>();
}

std::optional<Safetensors::Entry> parse_entry(const nlohmann::json& entry) {
  const auto dtype = entry.find("dtype");
  const std::optional<Shape> shape = parse_sizes(entry, "shape");
  const std::optional<Shape> offsets = parse_sizes(entry, "data_offsets");
  if (dtype == entry.end() || !dtype->is_string() || !shape) return std::nullopt;
  if (!offsets || offsets->size() != 2 || offsets->front() > offsets->back()) return std::nullopt;
  return Safetensors::Entry{
      .dtype = dtype->get<std::string>(), .shape = *shape, .begin = offsets->front(), .end = offsets->back()};
}

/// The bytes of a tensor, or -1 if they overflow.
int64_t bytes_of(const Shape& shape, int64_t element_bytes) {
  int64_t bytes = element_bytes;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) return -1;
  }
  return bytes;
}

std::string describe(const Shape& shape) { return nlohmann::json(shape).dump(); }

}  // namespace

Safetensors::Safetensors(std::filesystem::path path) : path_(std::move(path)), file_(open_input(path_)) {
  const int64_t file_size = file_.seekg(0, std::ios::end).tellg();
  const std::string text = read_header(file_size);
  data_start_ = kLengthBytes + std::ssize(text);
  const nlohmann::json header = parse_object(path_, text);
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    std::optional<Entry> entry = parse_entry(item.value());
    if (!entry) reject(item.key(), "has a bad dtype, shape or data_offsets in the header");
    entries_.emplace(item.key(), std::move(*entry));
  }
  check_layout(file_size - data_start_);
}

void Safetensors::expect(const std::string& name, const Shape& shape) const {
  if (!contains(name)) reject(name, "is missing");
  const Entry& entry = entries_.at(name);
  if (entry.dtype != "F32" && entry.dtype != "BF16")
    reject(name, "has dtype " + entry.dtype + ", but only F32 and BF16 are supported");
  if (entry.shape != shape) {
    reject(name, "has shape " + describe(entry.shape) + ", but config.json implies " + describe(shape));
  }
  if (entry.end - entry.begin != bytes_of(shape, entry.dtype == "F32" ? 4 : 2)) {
    reject(name, "has " + std::to_string(entry.end - entry.begin) + " bytes, which does not fit " + describe(shape));
  }
}

void Safetensors::read(const std::string& name, const Shape& shape, std::span<float> values) {
  expect(name, shape);
  const Entry& entry = entries_.at(name);
  if (std::ssize(values) != bytes_of(shape, 1)) throw std::invalid_argument("wrong buffer size for " + name);
  if (entry.dtype == "F32") {
    read_bytes(data_start_ + entry.begin, values.data(), entry.end - entry.begin);
  } else {
    std::vector<uint16_t> halves(values.size());
    read_bytes(data_start_ + entry.begin, halves.data(), entry.end - entry.begin);
    std::ranges::transform(halves, values.begin(), [](uint32_t half) { return std::bit_cast<float>(half << 16); });
  }
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) reject(name, "holds NaN or infinity");
}

void Safetensors::read_bytes(int64_t offset, void* bytes, int64_t count) {
  if (!file_.seekg(offset).read(static_cast<char*>(bytes), count)) {
    throw FileError(path_, "cannot read " + std::to_string(count) + " bytes at offset " + std::to_string(offset));
  }
}

std::string Safetensors::read_header(int64_t file_size) {
  if (file_size < kLengthBytes) throw FileError(path_, "is too short to be a safetensors file");
  uint64_t length = 0;
  read_bytes(0, &length, kLengthBytes);
  if (length > kMaxHeaderBytes || std::cmp_greater(length, file_size - kLengthBytes)) {
    throw FileError(path_, "bad header length " + std::to_string(length) + " in a file of " +
                               std::to_string(file_size) + " bytes: it is truncated, or not a safetensors file");
  }
  std::string text(length, '\0');
  read_bytes(kLengthBytes, text.data(), std::ssize(text));
  return text;
}

/// Tensors must tile the data exactly. That catches damaged offsets even when they stay in range.
void Safetensors::check_layout(int64_t data_size) const {
  std::vector<std::tuple<int64_t, int64_t, std::string>> extents;
  extents.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) extents.emplace_back(entry.begin, entry.end, name);
  std::ranges::sort(extents);
  int64_t position = 0;
  for (const auto& [begin, end, name] : extents) {
    if (end > data_size) {
      reject(name, "ends at byte " + std::to_string(end) + ", but the data has only " + std::to_string(data_size) +
                       ": the file is truncated, or its offsets are wrong");
    }
    if (begin != position) reject(name, "has offsets that overlap another tensor or leave a gap");
    position = end;
  }
  if (position != data_size) {
    throw FileError(path_, "has " + std::to_string(data_size - position) + " bytes after its last tensor");
  }
}

void Safetensors::reject(const std::string& name, const std::string& cause) const {
  throw FileError(path_, "tensor " + name + " " + cause);
}

}  // namespace common
