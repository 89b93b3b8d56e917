// A .pt2 file, ready to be called.
#pragma once

#include "model/player.h"
#include "pt2/archive.h"
#include "pt2/interface.h"

namespace wick {

class ExportedProgram final : public detail::Attachment {
 public:
  /// Throws Error, which says what is wrong with the file.
  ExportedProgram(const std::filesystem::path& file, detail::Function& function);

  /// The thread must not be traced.
  c10::IValue call(bool is_compiled, c10::ArrayRef<c10::IValue> positional, const Keywords* keywords);
  void reset() override { player_.forget(); }

  [[nodiscard]] const std::vector<Declaration>& inputs() const { return interface_->declarations(); }
  [[nodiscard]] const std::vector<Declaration>& outputs() const { return outputs_; }

 private:
  class Reader;
  using Tensors = std::vector<std::pair<detail::Ref, at::Tensor>>;

  void settle_weights(const Tensors& weights, const std::vector<bool>& is_written);
  [[nodiscard]] int64_t serial_of(const at::Tensor& tensor) const;
  void run(bool is_compiled, detail::Frame& frame);

  detail::Function& function_;
  detail::Archive archive_;
  detail::Bytecode code_;
  size_t variable_count_ = 0;
  std::unique_ptr<detail::Interface> interface_;
  detail::Tree results_;
  std::vector<Declaration> outputs_;
  absl::flat_hash_map<const c10::StorageImpl*, int64_t> serials_;  // Of the constants.
  Tensors state_;                                                  // The buffers that it writes.
  absl::Mutex turn_;                                               // Calls take turns if there are any.
  detail::Player player_{code_, function_};
};

}  // namespace wick
