#include "model/signature.h"

#include <ATen/Context.h>
#include <c10/core/DefaultDtype.h>

#include "trace/eligibility.h"

namespace wick::detail {
namespace {

/// The settings that a rule or a composite operator may ask for.
int64_t settings_word() {
  const at::Context& context = at::globalContext();
  auto word = static_cast<int64_t>(c10::get_default_dtype_as_scalartype());
  word = word << 2 | static_cast<int64_t>(current_float_mode());
  for (const bool flag : {context.userEnabledMkldnn(), context.deterministicAlgorithms(), context.userEnabledFlashSDP(),
                          context.userEnabledMathSDP()}) {
    word = word << 1 | (flag ? 1 : 0);
  }
  return word;
}

}  // namespace

Signature::Signature(const Frame& frame, std::span<const Ref> reads, SerialOf serial_of) : words_{settings_word()} {
  for (const Ref read : reads) {
    starts_.push_back(tensors_.size());
    add(frame[read], serial_of);
  }
}

void Signature::add_other() {
  add(Tag::Other);
  is_whole_ = false;
}

void Signature::add(const at::Tensor& tensor, SerialOf serial_of) {
  if (!tensor.defined()) return add(Tag::Undefined);
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  // Asking for the storage waits for the data of a tensor that a traced call has made.
  if (check_operand(impl) != nullptr || !impl.has_storage() || check_input(impl) != nullptr) return add_other();
  const int64_t serial = serial_of(tensor);
  tensors_.push_back({tensor, serial});
  add(Tag::Tensor, static_cast<int64_t>(tensor.scalar_type()) | impl.dim() << 8 |
                       (impl.is_wrapped_number() ? 1 << 16 : 0) | (serial != 0 ? 1 << 17 : 0));
  for (const c10::IntArrayRef numbers : {impl.sizes(), impl.strides()}) {
    for (const int64_t number : numbers) words_.push_back(number);
  }
  if (serial != 0) words_.insert(words_.end(), {serial, reinterpret_cast<intptr_t>(impl.data())});
}

void Signature::add(const c10::IValue& value, SerialOf serial_of) {
  if (value.isTensor()) {
    add(value.toTensor(), serial_of);
  } else if (value.isInt() || value.isDouble()) {
    add(value.isInt() ? Tag::Integer : Tag::Real);
    words_.push_back(value.isInt() ? value.toInt() : std::bit_cast<int64_t>(value.toDouble()));
  } else if (value.isBool()) {
    add(Tag::Boolean, value.toBool() ? 1 : 0);
  } else if (value.isNone()) {
    add(Tag::None);
  } else if (value.isDevice() && value.toDevice() == c10::Device(c10::kCPU)) {
    add(Tag::Device);
  } else if (value.isString()) {
    add(Tag::Text, std::ssize(value.toStringRef()));
    words_.insert(words_.end(), value.toStringRef().begin(), value.toStringRef().end());
  } else if (value.isList() || value.isTuple()) {
    const c10::ArrayRef<c10::IValue> items =
        value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
    add(value.isList() ? Tag::List : Tag::Tuple, std::ssize(items));
    for (const c10::IValue& item : items) add(item, serial_of);
  } else if (value.isGenericDict() && value.toGenericDict().keyType()->kind() != c10::TypeKind::TensorType) {
    add(Tag::Map, static_cast<int64_t>(value.toGenericDict().size()));
    for (const auto& entry : value.toGenericDict()) {
      add(entry.key(), serial_of);
      add(entry.value(), serial_of);
    }
  } else {
    add_other();
  }
}

}  // namespace wick::detail
