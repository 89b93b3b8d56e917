#include "pt2/other_formats.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace wick::detail {
namespace {

constexpr std::string_view kHowToExport =
    "Build the model in PyTorch, and save it with torch.export.save(torch.export.export(model, inputs), \"model.pt2\")";

std::string to_export(std::string_view what) { return absl::StrCat("it is ", what, ". ", kHowToExport); }

/// A protobuf message whose first field is a small version, and whose second is one that an ONNX model has.
bool is_onnx(std::string_view bytes) {
  constexpr std::string_view kSecondFields = "\x12\x1a\x22\x28\x32\x3a\x42";
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] > 0 && kSecondFields.find(bytes[2]) != std::string::npos;
}

}  // namespace

std::string describe_unreadable(std::string_view bytes) {
  constexpr size_t kHeadBytes = 256;
  constexpr size_t kTailBytes = 66'000;  // A zip file's last record has a comment of at most 65,535 bytes.
  constexpr size_t kSafetensorsLengthBytes = 8;
  const std::string_view head = bytes.substr(0, kHeadBytes);
  const std::string_view tail = bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
  if (head.starts_with("PK")) {
    if (head.find("serialized_") != std::string::npos)
      return "it is a .pt2 file of PyTorch 2.7 or older. Export the model again with PyTorch 2.13 or later";
    if (tail.find("PK\x05\x06") == std::string::npos)
      return "it is truncated: the zip file has no end. Copy or download it again";
    return "it is a zip file that is corrupt, or that PyTorch did not write. Copy or export it again";
  }
  if (head.starts_with("version https://git-lfs"))
    return "it is a pointer of Git LFS. Run git lfs pull to get the file";
  if (head.size() > kSafetensorsLengthBytes && head[kSafetensorsLengthBytes] == '{' && head[7] == 0)
    return to_export("a safetensors file, which has weights but no program");
  if (head.starts_with("GGUF")) return to_export("a GGUF file");
  if (head.starts_with("\x80")) return to_export("a pickle, which wick never opens");
  if (is_onnx(head)) return to_export("an ONNX file");
  return to_export("not a .pt2 file");
}

std::string describe_archive(const absl::flat_hash_set<std::string>& records) {
  if (std::ranges::any_of(records, [](const std::string& name) { return name.starts_with("data/aotinductor/"); }))
    return to_export("an AOTInductor package, which has machine code but no exported program");
  if (records.contains("constants.pkl"))
    return "it is a TorchScript file. Open it with wick::compile(torch::jit::load(path))";
  if (records.contains("data.pkl")) return to_export("a checkpoint of torch.save, which has no program");
  return to_export("an archive with no exported program");
}

}  // namespace wick::detail
