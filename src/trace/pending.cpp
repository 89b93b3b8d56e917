#include "trace/pending.h"

#include <c10/core/CPUAllocator.h>

#include "reference/plain_tensors.h"
#include "trace/handle_pool.h"
#include "trace/session.h"

namespace wick::detail {
namespace {

constexpr c10::DispatchKeySet kInferenceKeys({c10::DispatchKey::CPU, c10::DispatchKey::AutocastCPU});

caffe2::TypeMeta type_of(const Layout& layout) {
  return caffe2::TypeMeta::fromScalarType(static_cast<c10::ScalarType>(layout.dtype));
}

}  // namespace

PendingStorage::PendingStorage(Session& session, int64_t bytes, bool is_written)
    : StorageImpl(use_byte_size_t(), bytes, c10::DataPtr(nullptr, c10::kCPU), c10::GetCPUAllocator(), true),
      is_used(is_written),
      owner_(&session) {}

// Each of these two sets its own flag before it looks at the other's, so one of them gives way.
void PendingStorage::expose() {
  if (!is_exposed_.load()) is_exposed_.store(true);
  if (Session* session = owner()) session->demand(*this);
}

bool PendingStorage::reopen(Session& writer) {
  Session* nobody = nullptr;
  if (is_exposed_.load() || !owner_.compare_exchange_strong(nobody, &writer)) return false;
  is_used = true;
  if (!is_exposed_.load()) return true;
  set_ready();
  return false;
}

char* PendingStorage::allocate() {
  // LibTorch's composite operators may have resized it without asking the dispatcher.
  if (data() == nullptr) set_data_ptr_noswap(allocator()->allocate(nbytes()));
  return static_cast<char*>(_mutable_data_ptr_no_checks().get());
}

void* PendingStorage::operator new(size_t /*size*/) { return HandlePool<sizeof(PendingStorage)>::take(); }
void PendingStorage::operator delete(void* memory) { HandlePool<sizeof(PendingStorage)>::give_back(memory); }
void* PendingTensor::operator new(size_t /*size*/) { return HandlePool<sizeof(PendingTensor)>::take(); }
void PendingTensor::operator delete(void* memory) { HandlePool<sizeof(PendingTensor)>::give_back(memory); }

PendingTensor::PendingTensor(c10::Storage storage, const ops::Tensor& layout, TapePlace where)
    : TensorImpl(std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), type_of(layout)), place(where) {
  lay_out(layout);
}

// Starting as an inference tensor saves making a version counter that the base's would replace.
PendingTensor::PendingTensor(const c10::TensorImpl& base, const ops::Tensor& layout, TapePlace where)
    : TensorImpl(VIEW, c10::Storage(base.unsafe_storage()), kInferenceKeys, type_of(layout)), place(where) {
  key_set_ = base.key_set();
  if (key_set_.has(c10::DispatchKey::ADInplaceOrView))
    version_counter_ = base.version_counter();  // Not so for an inference tensor, even if it was detached.
  lay_out(layout);
}

void PendingTensor::lay_out(const ops::Tensor& layout) {
  // A new TensorImpl's flags already say contiguous, and below four dimensions nothing is channels-last.
  if (layout.rank() >= 4 || !layout.is_known_plain) {
    set_layout(*this, layout);
    return;
  }
  sizes_and_strides_.resize(layout.rank());
  numel_ = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    sizes_and_strides_.size_at_unchecked(axis) = layout.sizes[axis].hint();
    sizes_and_strides_.stride_at_unchecked(axis) = layout.strides[axis].hint();
    numel_ *= layout.sizes[axis].hint();
  }
  storage_offset_ = layout.offset.hint();
}

void PendingTensor::compute() const {
  if (Session::is_rehearsing() && place.session == Session::current() && place.epoch >= place.session->tape.epoch())
    throw NeedsData(nullptr);
  if (PendingStorage* pending = PendingStorage::if_is_one(storage_.unsafeGetStorageImpl())) pending->expose();
}

bool PendingTensor::has_storage() const {
  compute();
  return TensorImpl::has_storage();
}

const c10::Storage& PendingTensor::storage() const {
  compute();
  return TensorImpl::storage();
}

c10::intrusive_ptr<c10::TensorImpl> PendingTensor::shallow_copy_and_detach(const c10::VariableVersion& version,
                                                                           bool may_change) const {
  compute();
  return TensorImpl::shallow_copy_and_detach(version, may_change);
}

c10::intrusive_ptr<c10::TensorImpl> PendingTensor::shallow_copy_and_detach(c10::VariableVersion&& version,
                                                                           bool may_change) const {
  compute();
  return TensorImpl::shallow_copy_and_detach(std::move(version), may_change);
}

}  // namespace wick::detail
