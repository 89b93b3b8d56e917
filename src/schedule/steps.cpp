// A product whose one reader is a kernel waits for that kernel, and then hands it each block while that is in the
// cache. If the kernel is a softmax whose one reader is another product, all three run together.
#include "schedule/steps.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "schedule/blocks.h"
#include "schedule/fusion.h"
#include "schedule/loop_nest.h"
#include "schedule/loop_shaping.h"
#include "schedule/panels.h"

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

class StepMaker {
 public:
  StepMaker(ir::Program& program, int lanes)
      : program_(program), lanes_(lanes), fused_(fuse(program)), made_(fused_.size()), is_taken_(fused_.size()) {}

  std::vector<Step> run() && {
    find_readers();
    for (size_t position = fused_.size(); position-- > 0;) {
      if (const auto* product = std::get_if<ir::Product>(&fused_[position])) place(*product, position);
    }
    std::vector<Step> steps;
    for (size_t position = 0; position < fused_.size(); ++position) {
      if (made_[position]) {
        if (auto* products = std::get_if<Products>(&*made_[position])) {
          if (const auto pack = pack_on_each_run(program_, products->parts[0].product, lanes_))
            steps.emplace_back(*pack);
        }
        append(steps, *std::move(made_[position]));
      } else if (const auto* check = std::get_if<ir::Check>(&fused_[position])) {
        steps.emplace_back(*check);
      } else if (!is_taken_[position]) {
        auto& kernel = std::get<FusedKernel>(fused_[position]);
        shape_loops(program_, kernel.stores);
        steps.emplace_back(launch_of(kernel));
      }
    }
    return steps;
  }

 private:
  void find_readers() {
    if (std::ranges::none_of(fused_, [](const FusedStep& step) { return std::holds_alternative<ir::Product>(step); }))
      return;
    for (size_t position = 0; position < fused_.size(); ++position) {
      if (const auto* product = std::get_if<ir::Product>(&fused_[position])) {
        for (const ir::BufferId buffer : {product->left.buffer, product->right.buffer})
          readers_[buffer].push_back(position);
      } else if (const auto* kernel = std::get_if<FusedKernel>(&fused_[position])) {
        note_reads(*kernel, position);
      }
    }
  }

  void note_reads(const FusedKernel& kernel, size_t position) {
    if (kernel.is_update) updates_.push_back(position);
    for (const ir::NodeId id : program_.dag.reachable(kernel.stores)) {
      const ir::Node& node = program_.dag[id];
      if (node.op != ir::Op::Load && !(node.op == ir::Op::Store && kernel.is_update)) continue;
      std::vector<size_t>& readers = readers_[node.buffer()];
      if (readers.empty() || readers.back() != position) readers.push_back(position);
    }
  }

  /// The one step that needs a buffer, if the step at `writer` can wait for it.
  [[nodiscard]] std::optional<size_t> only_reader(ir::BufferId buffer, size_t writer) const {
    const auto readers = readers_.find(buffer);
    if (program_.buffers[buffer].kind != ir::Buffer::Kind::Temporary || readers == readers_.end() ||
        readers->second.size() != 1) {
      return std::nullopt;
    }
    const size_t reader = readers->second[0];
    const auto update = std::ranges::upper_bound(updates_, writer);
    return update == updates_.end() || *update > reader ? std::optional(reader) : std::nullopt;
  }

  void place(const ir::Product& product, size_t position) {
    is_taken_[position] = true;
    const std::optional<size_t> reader = only_reader(product.target.buffer, position);
    const auto* kernel = reader && !is_taken_[*reader] ? std::get_if<FusedKernel>(&fused_[*reader]) : nullptr;
    if (kernel != nullptr && try_attention(product, *kernel, *reader)) return;
    Multiplication part{product, std::nullopt};
    size_t runs_at = position;
    if (const auto epilogue = kernel != nullptr ? as_epilogue(program_, product, *kernel) : std::nullopt) {
      part.epilogue = launch_of(*epilogue);
      runs_at = *reader;
      is_taken_[runs_at] = true;
    }
    made_[runs_at] = Products{{std::move(part)}};
    runs_at_[position] = runs_at;
  }

  bool try_attention(const ir::Product& scores, const FusedKernel& kernel, size_t position) {
    const std::optional<size_t> reader = only_reader(program_.dag[kernel.stores[0]].buffer(), position);
    const auto mix = reader ? runs_at_.find(*reader) : runs_at_.end();
    if (mix == runs_at_.end()) return false;
    std::optional<Step>& step = made_[mix->second];
    auto* products = step ? std::get_if<Products>(&*step) : nullptr;
    const auto softmax =
        products != nullptr ? as_softmax(program_, scores, kernel, products->parts[0].product) : std::nullopt;
    if (!softmax) return false;
    Attention attention{scores, launch_of(*softmax), std::move(products->parts[0])};
    fix_scratch(attention.softmax, scores.target.layout.sizes.back());
    step = std::move(attention);
    is_taken_[position] = true;
    return true;
  }

  Launch launch_of(const FusedKernel& kernel) {
    Launch launch = build_loop_nest(program_, kernel, lanes_);
    launch.name = name_of(kernel);
    launch.origins = kernel.origins;
    ir::verify(launch.kernel);
    return launch;
  }

  /// Products of one input, such as query, key and value, become one step.
  void append(std::vector<Step>& steps, Step step) {
    auto* before = steps.empty() ? nullptr : std::get_if<Products>(&steps.back());
    auto* products = std::get_if<Products>(&step);
    if (before == nullptr || products == nullptr ||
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
  int lanes_;
  std::vector<FusedStep> fused_;
  // By position in that.
  std::vector<std::optional<Step>> made_;
  std::vector<bool> is_taken_;
  HashMap<size_t, size_t> runs_at_;  // Where each product has gone.
  HashMap<ir::BufferId, std::vector<size_t>> readers_;
  std::vector<size_t> updates_;
  HashSet<ir::BufferId> last_written_;  // By the last step of products.
};

}  // namespace

std::vector<Step> make_steps(ir::Program& program, int lanes) { return StepMaker(program, lanes).run(); }

}  // namespace wick::schedule
