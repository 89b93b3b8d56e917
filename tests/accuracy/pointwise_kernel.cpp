#include "pointwise_kernel.h"

#include "schedule/schedule.h"
#include "x86/backend.h"

namespace wick::accuracy {
namespace {

constexpr ir::BufferId kResult = 2;

void define_result(ir::Program& program, const Formula& formula, Dtype dtype, int64_t count) {
  using Kind = ir::Buffer::Kind;
  program.buffers = {{.kind = Kind::Input, .source = 0},
                     {.kind = Kind::Input, .source = 1},
                     {.kind = Kind::Output, .bytes = count * bytes_of(dtype)}};
  const Size index = program.context.variable(0, count);
  const auto load = [&](ir::BufferId buffer) {
    return ir::Value(program.dag, {.op = ir::Op::Load, .dtype = dtype, .immediate = buffer, .index = index});
  };
  const ir::NodeId store = program.dag.add({.op = ir::Op::Store,
                                            .dtype = dtype,
                                            .operands = {formula(load(0), load(1)).id(), ir::kNoNode, ir::kNoNode},
                                            .immediate = kResult,
                                            .index = index,
                                            .domain = index});
  Layout layout;
  layout.dtype = dtype;
  layout.sizes = {count};
  layout.strides = {1};
  program.stages.emplace_back(ir::Define{{kResult, layout}, store, {"formula"}});
}

}  // namespace

PointwiseKernel::PointwiseKernel(const Formula& formula, Dtype dtype, int64_t count, Isa isa) {
  Context context;
  ir::Program program(context, Target::of(isa));
  define_result(program, formula, dtype, count);
  const schedule::Schedule schedule = schedule::make_schedule(program);
  const auto& launch = std::get<schedule::Launch>(schedule.sequence.steps.at(0));
  for (const schedule::Pointer& pointer : launch.pointers) buffers_.push_back(pointer.buffer);
  code_ = std::make_unique<Code>(x86::assemble(launch.kernel, {.isa = isa, .validate = true}));
}

void PointwiseKernel::operator()(const void* x, const void* y, void* result) const {
  const std::array<const void*, 3> arrays{x, y, result};
  std::array<int64_t, ir::Kernel::kFirstPointerArgument + 3> arguments{0, 1};
  size_t next = ir::Kernel::kFirstPointerArgument;
  for (const ir::BufferId buffer : buffers_) arguments.at(next++) = reinterpret_cast<intptr_t>(arrays.at(buffer));
  (*code_)(arguments.data());
}

}  // namespace wick::accuracy
