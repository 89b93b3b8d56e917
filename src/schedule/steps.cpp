// A product whose one reader is a kernel waits for that kernel, and then hands it each block while that is in the
// cache.
#include "schedule/steps.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "ir/verify.h"
#include "schedule/attention.h"
#include "schedule/blocks.h"
#include "schedule/fusion.h"
#include "schedule/loop_nest.h"
#include "schedule/loop_shaping.h"
#include "schedule/panels.h"
#include "schedule/readers.h"

namespace wick::schedule {
namespace {

std::string name_of(const FusedKernel& fused) {
  constexpr size_t kMostNames = 6;
  std::vector<std::string_view> names;
  for (const ir::Origin& origin : fused.origins) {
    if (std::ranges::find(names, origin.name) == names.end()) names.push_back(origin.name);
  }
  if (names.size() > kMostNames) {
    names.erase(names.begin() + kMostNames - 1, names.end() - 1);
    names[kMostNames - 2] = "...";
  }
  return absl::StrJoin(names, "+");
}

bool are_alike(const Encode& a, const Encode& b, const Target& target) {
  const auto is_exact = [](const Encode& encode) { return encode.format.coding == Coding::Integers; };
  return is_same_view(a.source, b.source) && a.format.group == b.format.group && is_exact(a) == is_exact(b) &&
         target.left_range(a.format.coding) == target.left_range(b.format.coding);
}

class StepMaker {
 public:
  StepMaker(ir::Program& program, std::vector<FusedStep> fused)
      : program_(program), fused_(std::move(fused)), made_(fused_.size()), is_taken_(fused_.size()) {}

  std::vector<Step> run() && {
    const Readers readers(program_, fused_);
    for (size_t position = fused_.size(); position-- > 0;) {
      if (const ir::Product* product = last_product_of(fused_[position]))
        place(*product, position, readers.only(product->target.buffer, position));
    }
    std::vector<Step> steps;
    for (size_t position = 0; position < fused_.size(); ++position) {
      if (made_[position]) {
        if (auto* products = std::get_if<Products>(&*made_[position])) prepare(steps, products->parts[0].product);
        append(steps, *std::move(made_[position]));
      } else if (const auto* check = std::get_if<ir::Check>(&fused_[position])) {
        steps.emplace_back(*check);
      } else if (const auto* call = std::get_if<ir::Invocation>(&fused_[position])) {
        steps.emplace_back(*call);
      } else if (auto* recurrence = std::get_if<ir::Recurrence>(&fused_[position])) {
        append(steps, *recurrence);
      } else if (!is_taken_[position]) {
        auto& kernel = std::get<FusedKernel>(fused_[position]);
        shape_loops(program_, kernel.stores);
        steps.emplace_back(launch_of(kernel));
      }
    }
    return steps;
  }

 private:
  void place(const ir::Product& product, size_t position, std::optional<size_t> reader) {
    is_taken_[position] = true;
    const bool may_wait = reader && !is_taken_[*reader] && program_.runs(ir::Pass::Epilogues);
    const auto* kernel = may_wait ? std::get_if<FusedKernel>(&fused_[*reader]) : nullptr;
    const auto epilogue = kernel != nullptr ? as_epilogue(program_, product, *kernel) : std::nullopt;
    const size_t runs_at = epilogue ? *reader : position;
    is_taken_[runs_at] = true;
    Multiplication part{product, epilogue ? std::optional(launch_of(*epilogue)) : std::nullopt};
    if (const auto* attention = std::get_if<FusedAttention>(&fused_[position])) {
      Launch softmax = launch_of(softmax_on_blocks(program_, *attention).value());
      fix_scratch(softmax, attention->scores.target.layout.sizes.back());
      made_[runs_at] = Attention{attention->scores, std::move(softmax), std::move(part), attention->is_causal};
    } else {
      made_[runs_at] = Products{{std::move(part)}};
    }
  }

  /// Adds the steps that bring a product's operands into the form that its tiles read.
  void prepare(std::vector<Step>& steps, ir::Product& product) {
    read_as_pairs(program_, product);
    if (const auto pack = pack_on_each_run(program_, product, Role::OwnStep)) steps.emplace_back(*pack);
    if (is_plain(product.form.right.coding)) return;
    const Encode wanted = encoding_of_left(product);
    const auto* before = steps.empty() ? nullptr : std::get_if<Products>(&steps.back());
    if (before == nullptr || !encoded_ || before->parts[0].product.left.buffer != encoded_->target.buffer ||
        !are_alike(*encoded_, wanted, program_.target)) {
      encoded_ = wanted;
      encoded_->target.buffer = program_.add_buffer({.bytes = wanted.target.layout.end_byte()});
      steps.emplace_back(*encoded_);
    }
    read_encoded(*encoded_, product);
  }

  Launch launch_of(const FusedKernel& kernel) {
    Launch launch = build_loop_nest(program_, kernel);
    launch.name = name_of(kernel);
    launch.origins = kernel.origins;
    ir::verify(launch.kernel);
    return launch;
  }

  void append(std::vector<Step>& steps, ir::Recurrence& recurrence) {
    Recurrence loop{{}, recurrence.steps};
    const int64_t runs = recurrence.steps.is_constant() ? recurrence.steps.hint() : INT64_MAX;
    for (auto& [product, stores] : recurrence.rounds) {
      if (const auto pack = pack_on_each_run(program_, product, Role::InRecurrence, runs)) steps.emplace_back(*pack);
      shape_loops(program_, stores);
      loop.rounds.push_back({product, launch_of({stores, {product.origin}, true})});
    }
    steps.emplace_back(std::move(loop));
  }

  /// Products of one input, such as query, key and value, become one step.
  void append(std::vector<Step>& steps, Step step) {
    auto* before = steps.empty() ? nullptr : std::get_if<Products>(&steps.back());
    auto* products = std::get_if<Products>(&step);
    if (before == nullptr || products == nullptr || !program_.runs(ir::Pass::Siblings) ||
        before->parts[0].product.left.buffer != products->parts[0].product.left.buffer ||
        std::ranges::any_of(buffers_of(step), [&](ir::BufferId buffer) { return last_written_.contains(buffer); })) {
      last_written_ = {};
      steps.push_back(std::move(step));
    } else {
      before->parts.push_back(std::move(products->parts[0]));
    }
    if (const auto* last = std::get_if<Products>(&steps.back())) note_writes(last->parts.back());
  }

  void note_writes(const Multiplication& part) {
    if (!part.epilogue) {
      last_written_.insert(part.product.target.buffer);
      return;
    }
    for (const ir::Instruction& instruction : part.epilogue->kernel.instructions) {
      if (instruction.op == ir::Op::Store) last_written_.insert(part.epilogue->pointers[instruction.immediate].buffer);
    }
  }

  ir::Program& program_;
  std::vector<FusedStep> fused_;
  // By position in that.
  std::vector<std::optional<Step>> made_;
  std::vector<bool> is_taken_;
  HashSet<ir::BufferId> last_written_;  // By the last step of products.
  std::optional<Encode> encoded_;       // The last.
};

}  // namespace

std::vector<Step> make_steps(ir::Program& program) {
  std::vector<FusedStep> fused = fuse(program);
  if (program.runs(ir::Pass::Attention)) find_attention(program, fused);
  return StepMaker(program, std::move(fused)).run();
}

}  // namespace wick::schedule
