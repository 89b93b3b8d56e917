#include "interpreter.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <cstring>
#include <unordered_map>

namespace wick::fuzz {
namespace {

constexpr std::array kTypes{at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kChar,
                            at::kByte,  at::kShort,  at::kInt,  at::kLong,     at::kBool};

const c10::OperatorHandle& find_operator(const std::string& op) {
  static std::unordered_map<std::string, c10::OperatorHandle> known;
  if (const auto found = known.find(op); found != known.end()) return found->second;
  const size_t dot = std::min(op.find('.'), op.size());
  const auto handle =
      c10::Dispatcher::singleton().findSchema({"aten::" + op.substr(0, dot), op.substr(std::min(dot + 1, op.size()))});
  if (!handle) throw std::logic_error("LibTorch has no operator " + op);
  return known.emplace(op, *handle).first->second;
}

struct Boxer {
  const TensorOf& tensor_of;
  bool takes_optional_tensors;

  c10::IValue operator()(None /*none*/) const { return {}; }
  c10::IValue operator()(const Value& value) const { return tensor_of(value); }
  c10::IValue operator()(const Number& number) const { return std::visit(*this, number.value); }
  c10::IValue operator()(Dtype dtype) const { return to_torch(dtype); }
  c10::IValue operator()(Format format) const {
    return format == Format::Contiguous ? at::MemoryFormat::Contiguous : at::MemoryFormat::ChannelsLast;
  }
  c10::IValue operator()(const Values& values) const {
    c10::List<at::Tensor> plain;
    c10::List<std::optional<at::Tensor>> optional;
    for (const Value& value : values) {
      if (takes_optional_tensors) {
        optional.push_back(value.id < 0 ? std::nullopt : std::optional(tensor_of(value)));
      } else {
        plain.push_back(tensor_of(value));
      }
    }
    return takes_optional_tensors ? c10::IValue(optional) : c10::IValue(plain);
  }
  c10::IValue operator()(const auto& plain) const { return plain; }
};

Tensors call_boxed(const std::string& op, const Arguments& arguments, const TensorOf& tensor_of,
                   const std::optional<Value>& out) {
  const c10::OperatorHandle& handle = find_operator(op);
  torch::jit::Stack stack;
  for (const c10::Argument& formal : handle.schema().arguments()) {
    if (formal.is_out()) {
      stack.emplace_back(tensor_of(out.value()));
    } else if (stack.size() < arguments.size()) {
      stack.push_back(std::visit(Boxer{tensor_of, formal.name() == "indices"}, arguments[stack.size()]));
    } else {
      stack.push_back(formal.default_value().value());
    }
  }
  handle.callBoxed(stack);
  if (stack[0].isTensorList()) return stack[0].toTensorVector();
  Tensors results;
  for (const c10::IValue& result : stack) results.push_back(result.toTensor());
  return results;
}

/// Reads in row-major order, as an extension would.
void copy_bytes(const at::Tensor& source, void* destination) {
  const auto* from = static_cast<const char*>(source.const_data_ptr());
  const int64_t bytes = source.element_size();
  for (int64_t element = 0; element < source.numel(); ++element) {
    int64_t offset = 0;
    for (int64_t axis = source.dim() - 1, rest = element; axis >= 0; rest /= source.size(axis--)) {
      offset += rest % source.size(axis) * source.stride(axis);
    }
    std::memcpy(static_cast<char*>(destination) + element * bytes, from + offset * bytes, bytes);
  }
}

void write_one(void* address, at::ScalarType type) {
  const auto write = [&](auto one) { std::memcpy(address, &one, c10::elementSize(type)); };
  switch (type) {
    case at::kFloat: return write(1.0F);
    case at::kDouble: return write(1.0);
    case at::kHalf: return write(at::Half(1));
    case at::kBFloat16: return write(at::BFloat16(1));
    default: return write(int64_t{1});
  }
}

int64_t version_of(const at::Tensor& tensor) { return tensor.is_inference() ? 0 : tensor._version(); }

c10::Storage storage_of(const Input& input) {
  const at::ScalarType type = to_torch(input.value.dtype);
  const bool real = is_real(input.value.dtype);
  const at::Tensor wide = at::empty({input.storage_size()}, real ? at::kDouble : at::kLong);
  if (real) {
    std::ranges::copy(input.reals, wide.data_ptr<double>());
  } else {
    std::ranges::copy(input.integers, wide.data_ptr<int64_t>());
  }
  const at::Tensor owner = wide.to(type);
  if (!input.is_borrowed) return owner.storage();
  return at::from_blob(owner.data_ptr(), owner.sizes(), [owner](void* /*data*/) {}, type).storage();
}

bool fills_its_storage(const at::Tensor& x) {
  return x.numel() > 0 && x.is_non_overlapping_and_dense() && x.storage().nbytes() == x.nbytes();
}

}  // namespace

at::ScalarType to_torch(Dtype dtype) { return kTypes[static_cast<int>(dtype)]; }
Dtype from_torch(at::ScalarType type) { return static_cast<Dtype>(std::ranges::find(kTypes, type) - kTypes.begin()); }

Tensors call_operator(const std::string& op, const Arguments& arguments, const TensorOf& tensor_of) {
  return call_boxed(op, arguments, tensor_of, {});
}

at::Tensor make_tensor(const Input& input, const c10::Storage& shared) {
  const c10::InferenceMode mode(input.is_inference);
  at::Tensor tensor = at::empty({0}, to_torch(input.value.dtype));
  tensor.set_(shared ? shared : storage_of(input), input.offset, input.value.sizes, input.strides);
  if (input.is_result && !shared && fills_its_storage(tensor)) {
    static const auto clone = compile([](const at::Tensor& x) { return x.clone(); }, {.backend = Backend::Reference});
    const c10::NoGradGuard no_grad;
    tensor = clone(tensor);
  }
  if (input.requires_grad) tensor.set_requires_grad(true);
  return tensor;
}

void Frame::add(const Input& input) {
  const bool shares = input.storage != input.value.id;
  add(input.value.id, make_tensor(input, shares ? tensors_.at(input.storage).storage() : c10::Storage()));
}

void Frame::add(Id id, const at::Tensor& tensor) {
  first_versions_[id] = version_of(tensor);
  tensors_[id] = tensor;
}

at::Tensor Frame::borrow(const at::Tensor& source, Id id) {
  void* buffer = buffers_.emplace_back(c10::GetCPUAllocator()->allocate(source.nbytes())).get();
  copy_bytes(source, buffer);
  pointers_[id] = {buffer, {}};
  return at::from_blob(buffer, source.sizes(), source.scalar_type());
}

Tensors Frame::evaluate(const Statement& statement) {
  if (statement.action == Action::Throw) throw std::range_error("thrown by the program");
  if (statement.action == Action::Break) {
    graph_break();
    return {};
  }
  if (statement.action == Action::Call) {
    const TensorOf tensor_of = [&](const Value& value) { return tensors_.at(value.id); };
    const Tensors results = call_boxed(statement.op, statement.arguments, tensor_of, statement.out);
    return statement.is_write || statement.op.ends_with('_') ? Tensors{} : results;
  }
  const Id id = statement.subject().id;
  const at::Tensor& x = tensors_.at(id);
  switch (statement.action) {
    case Action::Item: return {at::full({}, x.item(), x.scalar_type())};
    case Action::Borrow: return {borrow(x, statement.first_result)};
    case Action::TakePointer: pointers_[id] = {x.data_ptr(), x}; return {};
    case Action::TakeOldPointer: pointers_[id] = {const_cast<void*>(x.const_data_ptr()), x}; return {};
    case Action::Poke: write_one(pointers_.at(id).address, x.scalar_type()); return {};
    default: {
      const at::Tensor copy = at::empty(x.sizes(), x.scalar_type());
      copy_bytes(x, copy.data_ptr());
      return {copy};
    }
  }
}

void Frame::name(const Statement& statement, const Tensors& results) {
  Id id = statement.first_result;
  for (const at::Tensor& result : results) add(id++, result);
}

int64_t Frame::writes_to(Id id, const at::Tensor& tensor) const { return version_of(tensor) - first_versions_.at(id); }

void Frame::release_all() {
  tensors_.clear();
  pointers_.clear();
}

}  // namespace wick::fuzz
