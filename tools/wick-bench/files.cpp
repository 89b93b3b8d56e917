#include "files.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <algorithm>
#include <fstream>

#include "error.h"

namespace wick_bench {
namespace {

namespace fs = std::filesystem;
using absl::StrCat;

constexpr std::string_view kHowToSave =
    "\nIn Python, save a model with: torch.export.save(torch.export.export(model.eval(), inputs), \"model.pt2\")";
constexpr std::string_view kHowToSaveInputs = "\nIn Python, save CPU tensors with: torch.save((x, y), \"inputs.pt\")";

enum class Format : uint8_t { Script, Pickle, OldPickle, Export, Safetensors, Onnx, LfsPointer, Damaged, Empty, Other };

[[noreturn]] void reject(const fs::path& path, std::string_view cause, std::string_view advice = "") {
  throw UserError(StrCat(path.string(), " ", cause, advice));
}

std::vector<char> read_start(const fs::path& path, uintmax_t most_bytes) {
  if (!fs::exists(path)) reject(path, "does not exist.");
  if (!fs::is_regular_file(path))
    reject(path, fs::is_directory(path) ? "is a folder, not a file." : "is not a regular file.");
  std::vector<char> bytes(std::min(fs::file_size(path), most_bytes));
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    reject(path, "cannot be read. Check its permissions.");
  }
  return bytes;
}

Format format_of_archive(const fs::path& path) {
  try {
    caffe2::serialize::PyTorchStreamReader archive(path.string());
    if (archive.hasRecord("constants.pkl")) return Format::Script;
    if (archive.hasRecord("archive_format")) return Format::Export;
    if (archive.hasRecord("data.pkl")) return Format::Pickle;
  } catch (const c10::Error&) {
    if (path.extension() != ".pt2") return Format::Damaged;
  }
  return path.extension() == ".pt2" ? Format::Export : Format::Other;
}

Format format_of(const fs::path& path) {
  const std::vector<char> bytes = read_start(path, 32);
  const std::string_view start(bytes.data(), bytes.size());
  if (start.empty()) return Format::Empty;
  if (start.starts_with("PK")) return format_of_archive(path);
  if (start.starts_with("version https://git-lfs")) return Format::LfsPointer;
  if (start.size() > 8 && start.substr(8).starts_with("{\"")) return Format::Safetensors;
  if (start.starts_with('\x80')) return Format::OldPickle;
  return path.extension() == ".onnx" ? Format::Onnx : Format::Other;
}

/// Rejects the files that hold nothing to load, whatever they were meant to be.
Format usable_format_of(const fs::path& path) {
  const Format format = format_of(path);
  if (format == Format::Empty) reject(path, "is empty. Copy or save it again.");
  if (format == Format::Damaged) {
    reject(path, "is damaged, cut short, or a zip file that PyTorch did not write. Copy or save it again.");
  }
  if (format == Format::LfsPointer) reject(path, "is a Git LFS pointer. Fetch the file itself with: git lfs pull");
  return format;
}

std::string_view why_not_a_model(Format format) {
  switch (format) {
    case Format::Pickle:
    case Format::OldPickle:
      return "is a state dict or another object from torch.save, and has no code to run. Load it into your model "
             "first.";
    case Format::Safetensors: return "is a safetensors file, and has no code to run. Load it into your model first.";
    case Format::Onnx:
      return "is an ONNX model. wick-bench runs .pt2 and TorchScript files, so start from the original model.";
    default: return "is neither a .pt2 nor a TorchScript file, or its start is damaged.";
  }
}

torch::jit::Module load_script(const fs::path& path) {
  try {
    return torch::jit::load(path.string(), c10::Device(c10::kCPU));
  } catch (const std::exception& error) {
    const std::string cause = cause_of(error);
    reject(path, StrCat("could not be loaded: ", cause, "\n"),
           absl::StrContains(cause, "Unknown builtin op") || absl::StrContains(cause, "torch.classes")
               ? "If that comes from an extension, name the extension's library in LD_PRELOAD."
               : "It is damaged, or from a newer PyTorch than `wick-bench --version` names. Copy or save it again.");
  }
}

c10::IValue unpickle(const fs::path& path) {
  const std::vector<char> bytes = read_start(path, UINTMAX_MAX);
  try {
    return torch::jit::pickle_load(bytes);
  } catch (const std::exception& error) {
    reject(path, StrCat("could not be loaded: ", cause_of(error)), kHowToSaveInputs);
  }
}

/// The one type that all of these have, or else Any.
c10::TypePtr common_type(const std::vector<c10::IValue>& values) {
  if (values.empty()) return c10::AnyType::get();
  c10::TypePtr type = c10::unshapedType(values.front().type());
  const auto has_type = [&](const c10::IValue& value) { return value.type()->isSubtypeOf(*type); };
  if (std::ranges::all_of(values, has_type)) return type;
  return c10::AnyType::get();
}

/// A pickled list or dict has no element type, and so would not pass for a List[int] or a Dict[str, Tensor].
c10::IValue typed(const c10::IValue& value) {
  std::vector<c10::IValue> items;
  if (value.isTuple()) {
    std::ranges::transform(value.toTupleRef().elements(), std::back_inserter(items), typed);
    return c10::ivalue::Tuple::create(items);
  }
  if (value.isList()) {
    std::ranges::transform(value.toListRef(), std::back_inserter(items), typed);
    c10::impl::GenericList list(common_type(items));
    for (const c10::IValue& item : items) list.push_back(item);
    return list;
  }
  if (!value.isGenericDict()) return value;
  std::vector<c10::IValue> keys;
  for (const auto& entry : value.toGenericDict()) {
    keys.push_back(entry.key());
    items.push_back(typed(entry.value()));
  }
  c10::impl::GenericDict dict(common_type(keys), common_type(items));
  for (size_t i = 0; i < keys.size(); ++i) dict.insert(keys[i], items[i]);
  return dict;
}

}  // namespace

bool is_exported_program(const fs::path& path) { return usable_format_of(path) == Format::Export; }

torch::jit::Module load_model(const fs::path& path) {
  if (const Format format = usable_format_of(path); format != Format::Script) {
    reject(path, why_not_a_model(format), kHowToSave);
  }
  torch::jit::Module module = load_script(path);
  if (module.hasattr("training")) module.eval();  // A frozen module has none.
  return module;
}

std::vector<c10::IValue> load_arguments(const fs::path& path) {
  const Format format = usable_format_of(path);
  std::vector<c10::IValue> arguments;
  if (format == Format::Script) {  // As torch::save writes tensors in C++.
    const torch::jit::Module holder = load_script(path);
    if (!holder.get_methods().empty()) reject(path, "is a model, not an input.", kHowToSaveInputs);
    for (const at::Tensor& tensor : holder.parameters()) arguments.emplace_back(tensor);
    return arguments;
  }
  if (format != Format::Pickle) reject(path, "is not in the format of today's torch.save.", kHowToSaveInputs);
  const c10::IValue saved = typed(unpickle(path));
  if (saved.isGenericDict()) {
    reject(path, "holds a dict. Save the arguments in order as a tuple, which may itself hold a dict.",
           kHowToSaveInputs);
  }
  return saved.isTuple() ? saved.toTupleRef().elements().vec() : std::vector{saved};
}

}  // namespace wick_bench
