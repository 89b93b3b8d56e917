#include "pt2/archive.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <caffe2/serialize/inline_container.h>
#include <libdeflate.h>

#include <cstring>

#include "pt2/errors.h"
#include "pt2/other_formats.h"

namespace wick::detail {
namespace {

// Records may be compressed, or even overlap, but not so as to fill the machine.
constexpr size_t kMostGrowth = 64;
constexpr size_t kLeastAllowedBytes = 256 << 20;

// In a record's local header.
constexpr size_t kFlagsOffset = 6;
constexpr size_t kMethodOffset = 8;
constexpr size_t kChecksumOffset = 14;
constexpr uint32_t kChecksumFollows = 1 << 3;
constexpr uint32_t kDescriptorMark = 0x08074b50;

class MemoryReader final : public caffe2::serialize::ReadAdapterInterface {
 public:
  explicit MemoryReader(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] size_t size() const override { return bytes_.size(); }
  size_t read(uint64_t position, void* buffer, size_t count, const char* /*what*/) const override {
    return position < bytes_.size() ? bytes_.copy(static_cast<char*>(buffer), count, position) : 0;
  }

 private:
  std::string_view bytes_;
};

uint32_t checksum_of(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

c10::Storage storage_of_record(c10::DataPtr data, size_t bytes) {
  return {c10::Storage::use_byte_size_t(), bytes, std::move(data)};
}

}  // namespace

Archive::Archive(const std::filesystem::path& path)
    : file_(std::make_shared<MappedFile>(path)),
      bytes_left_(kLeastAllowedBytes + kMostGrowth * file_->bytes().size()),
      good_time_(file_->first_stamp().nanoseconds) {
  try {
    TORCH_CHECK(file_->bytes().starts_with("PK"));
    reader_ = std::make_unique<caffe2::serialize::PyTorchStreamReader>(std::make_shared<MemoryReader>(file_->bytes()));
    for (std::string& name : reader_->getAllRecords()) names_.insert(std::move(name));
  } catch (const std::exception&) {
    refuse(describe_unreadable(file_->bytes()));
  }
  find_model();
  constexpr size_t kMostWordBytes = 64;
  if (has("byteorder") && text_of(read("byteorder", kMostWordBytes)) == "big")
    refuse("it was saved on a big-endian machine. Export the model again on this kind of machine");
  if (const c10::Storage version = read("archive_version", kMostWordBytes); text_of(version) != "0") {
    refuse("its archive has version ", in_quotes(text_of(version)),
           ", and this wick reads version 0. Use a newer wick, or export with PyTorch 2.13 to 2.15");
  }
}

Archive::~Archive() = default;

void Archive::find_model() {
  constexpr std::string_view kFolder = "models/";
  constexpr std::string_view kExtension = ".json";
  std::vector<std::string> models;
  for (const std::string& name : names_) {
    if (name.starts_with(kFolder) && name.ends_with(kExtension))
      models.push_back(name.substr(kFolder.size(), name.size() - kFolder.size() - kExtension.size()));
  }
  if (models.empty()) refuse(describe_archive(names_));
  model_name_ = models.size() == 1 ? models[0] : "model";
  if (std::ranges::count(models, model_name_) == 0)
    refuse("it holds ", models.size(), " programs, and none is named \"model\". Save one with torch.export.save");
}

uint32_t Archive::number_at(size_t offset, size_t bytes) const {
  if (offset > file_->bytes().size() || bytes > file_->bytes().size() - offset)
    refuse_as_corrupt("a record lies beyond its end");
  uint32_t number = 0;
  std::memcpy(&number, file_->data() + offset, bytes);
  return number;
}

c10::Storage Archive::read(const std::string& name, size_t most_bytes) {
  if (!has(name)) refuse_as_corrupt("it has no record ", in_quotes(name));
  const auto ask = [&](const auto& question) {
    try {
      return question();
    } catch (const c10::Error&) {
      refuse_as_corrupt("the record ", in_quotes(name), " cannot be read");
    }
  };
  const size_t size = ask([&] { return reader_->getRecordSize(name); });
  if (size > std::min(most_bytes, bytes_left_)) {
    refuse("the record ", in_quotes(name), " has ", size, " bytes, and the limit is ",
           std::min(most_bytes, bytes_left_));
  }
  bytes_left_ -= size;
  const size_t header = ask([&] { return reader_->getRecordHeaderOffset(name); });
  const bool is_compressed = number_at(header + kMethodOffset, 2) != 0;
  const bool checksum_follows = (number_at(header + kFlagsOffset, 2) & kChecksumFollows) != 0;
  uint32_t checksum = checksum_follows ? 0 : number_at(header + kChecksumOffset, 4);  // PyTorch can write 0 for none.
  const auto check = [&](std::string_view bytes) {
    if (checksum != 0 && checksum_of(bytes) != checksum)
      refuse("it is corrupt: the record ", in_quotes(name), " does not match its checksum. Copy or download it again");
  };
  if (is_compressed || size == 0) {
    const c10::Storage unpacked = storage_of_record(std::get<0>(ask([&] { return reader_->getRecord(name); })), size);
    check(text_of(unpacked));
    return unpacked;
  }

  const size_t offset = ask([&] { return reader_->getRecordOffset(name); });
  if (offset > file_->bytes().size() || size > file_->bytes().size() - offset)
    refuse_as_corrupt("the record ", in_quotes(name), " lies beyond its end");
  if (checksum_follows)
    checksum = number_at(offset + size + (number_at(offset + size, 4) == kDescriptorMark ? 4 : 0), 4);
  const std::string_view bytes = file_->bytes().substr(offset, size);
  check(bytes);
  if (offset % c10::gAlignment != 0) return storage_of_record(c10::GetCPUAllocator()->clone(bytes.data(), size), size);
  mapped_.push_back({bytes, checksum != 0 ? checksum : checksum_of(bytes)});
  const auto release = [](void* owner) { delete static_cast<std::shared_ptr<MappedFile>*>(owner); };
  return storage_of_record({file_->data() + offset, new std::shared_ptr(file_), release, c10::kCPU}, size);
}

void Archive::require_unchanged() const {
  if (!file_->follows_file()) return;
  const MappedFile::Stamp stamp = file_->stamp();
  if (stamp == MappedFile::Stamp{file_->first_stamp().bytes, good_time_}) return;
  const auto is_whole = [](const Checked& record) { return checksum_of(record.bytes) == record.checksum; };
  if (stamp.bytes != file_->first_stamp().bytes || !std::ranges::all_of(mapped_, is_whole)) {
    refuse(
        "the model's file has been overwritten since it was loaded, and its weights are gone. Load it again. To "
        "replace "
        "a file that is in use, write another and rename that over it");
  }
  good_time_ = stamp.nanoseconds;
}

}  // namespace wick::detail
