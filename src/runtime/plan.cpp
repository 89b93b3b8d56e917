#include "runtime/plan.h"

#include <absl/container/inlined_vector.h>

#include "runtime/library.h"

namespace wick::detail {
namespace {

// Waking a thread costs about as much as this many lanes of instructions.
constexpr int64_t kWorkPerShare = 1 << 18;

}  // namespace

class Plan::Builder {
 public:
  Builder(const ir::Program& program, const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels)
      : program_(program), schedule_(schedule), evaluator_(evaluator), kernels_(kernels) {}

  KernelStep operator()(const schedule::Launch& launch) {
    KernelStep step{launch.name, kernels_.code_for(launch.kernel, launch.name), {}, {}, evaluator_.add(launch.work)};
    for (const schedule::Pointer& pointer : launch.pointers)
      step.pointers.push_back(address(pointer.buffer, pointer.byte_offset));
    for (const Atom* symbol : launch.kernel.symbols) step.symbols.push_back(evaluator_.add(size_of(symbol)));
    scratch_bytes = max(scratch_bytes, launch.scratch_bytes);
    return step;
  }
  ProductStep operator()(const ir::Product& product) {
    return {matrices(product.target), matrices(product.left), matrices(product.right)};
  }
  CheckStep operator()(const ir::Check& check) { return {address(check.flag, 0)}; }

  Size scratch_bytes;

 private:
  Address address(ir::BufferId id, Size offset) {
    if (id == schedule::kScratch) return {Address::Base::Scratch, 0, evaluator_.add(offset)};
    const ir::Buffer& buffer = program_.buffers[id];
    if (buffer.kind == ir::Buffer::Kind::Temporary)
      return {Address::Base::Arena, 0, evaluator_.add(schedule_.arena_offsets[id] + offset)};
    return {buffer.kind == ir::Buffer::Kind::Input ? Address::Base::Input : Address::Base::Output, buffer.source,
            evaluator_.add(offset)};
  }

  Matrices matrices(const ir::View& view) {
    Matrices result{address(view.buffer, view.layout.offset * bytes_of(view.layout.dtype)), {}, {}};
    for (int axis = 0; axis < 3; ++axis) {
      result.sizes[axis] = evaluator_.add(view.layout.sizes[axis]);
      result.strides[axis] = evaluator_.add(view.layout.strides[axis]);
    }
    return result;
  }

  const ir::Program& program_;
  const schedule::Schedule& schedule_;
  Evaluator& evaluator_;
  KernelCache& kernels_;
};

class Plan::Run {
 public:
  Run(const Plan& plan, const GraphMemory& memory, const int64_t* values, ArenaPool& arenas)
      : memory_(memory),
        values_(values),
        scratch_start_(plan.arena_bytes_(values)),
        scratch_bytes_(plan.scratch_bytes_(values)),
        threads_(scratch_bytes_ > 0 ? available_threads() : 0),
        arena_(arenas, scratch_start_ + scratch_bytes_ * threads_) {}

  bool operator()(const KernelStep& step) {
    ++launches;
    int64_t shares = step.work(values_) / kWorkPerShare;
    if (shares > 1) shares = std::min(shares, threads_ > 0 ? threads_ : available_threads());
    if (shares > 1) {
      run_shares(shares, [&](int64_t share) { launch(step, share, shares); });
    } else {
      launch(step, 0, 1);
    }
    return true;
  }

  bool operator()(const ProductStep& step) const {
    multiply(resolve(step.target), resolve(step.left), resolve(step.right));
    return true;
  }

  bool operator()(const CheckStep& step) const {
    return *reinterpret_cast<const int32_t*>(resolve(step.flag)) == 0;  // NOLINT(performance-no-int-to-ptr)
  }

  int64_t launches = 0;

 private:
  void launch(const KernelStep& step, int64_t share, int64_t shares) const {
    absl::InlinedVector<int64_t, 64> arguments{share, shares};
    for (const Address& pointer : step.pointers) arguments.push_back(resolve(pointer, share));
    for (const Formula& symbol : step.symbols) arguments.push_back(symbol(values_));
    (*step.code)(arguments.data());
  }

  /// As an integer, since an offset may lead outside the buffer and the kernel's index back into it.
  [[nodiscard]] intptr_t resolve(const Address& address, int64_t share = 0) const {
    const char* base = arena_.data();
    if (address.base == Address::Base::Input) base = memory_.inputs[address.index];
    if (address.base == Address::Base::Output) base = memory_.outputs[address.index];
    if (address.base == Address::Base::Scratch) base += scratch_start_ + share * scratch_bytes_;
    return reinterpret_cast<intptr_t>(base) + address.offset(values_);
  }

  [[nodiscard]] MatrixBatch resolve(const Matrices& matrices) const {
    MatrixBatch batch{reinterpret_cast<char*>(resolve(matrices.address)), {}, {}};  // NOLINT(performance-no-int-to-ptr)
    for (int axis = 0; axis < 3; ++axis) {
      batch.sizes[axis] = matrices.sizes[axis](values_);
      batch.strides[axis] = matrices.strides[axis](values_);
    }
    return batch;
  }

  const GraphMemory& memory_;
  const int64_t* values_;
  int64_t scratch_start_;
  int64_t scratch_bytes_;
  int64_t threads_;  // Those that have scratch memory, if any is needed.
  ArenaPool::Lease arena_;
};

Plan::Plan(const ir::Program& program, const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels) {
  Builder builder(program, schedule, evaluator, kernels);
  for (const schedule::Step& step : schedule.steps)
    std::visit([&](const auto& work) { steps_.emplace_back(builder(work)); }, step);
  arena_bytes_ = evaluator.add(schedule.arena_bytes);
  scratch_bytes_ = evaluator.add(builder.scratch_bytes);
}

bool Plan::run(const GraphMemory& memory, const int64_t* values, ArenaPool& arenas, Counter& launches) const {
  Run run(*this, memory, values, arenas);
  const bool is_complete = std::ranges::all_of(steps_, [&](const auto& step) { return std::visit(run, step); });
  launches.add(run.launches);
  return is_complete;
}

std::vector<std::string> Plan::kernel_names() const {
  std::vector<std::string> names;
  for (const auto& step : steps_) {
    if (const auto* kernel = std::get_if<KernelStep>(&step)) names.push_back(kernel->name);
  }
  return names;
}

}  // namespace wick::detail
