#include "model/rehearsal.h"

#include "model/leaves.h"
#include "reference/plain_tensors.h"
#include "trace/eligibility.h"

namespace wick::detail {
namespace {

constexpr int64_t kMostSteps = 1 << 16;

class Rehearsal {
 public:
  Rehearsal(Session& session, const Stretch& stretch)
      : session_(session),
        tape_(session.tape),
        stretch_(stretch),
        code_(stretch.code),
        own_(code_),
        is_known_(code_.values.size()),
        is_set_(code_.values.size()),
        position_(stretch.start) {
    const std::scoped_lock lock(session.mutex);
    session.rehearses = true;
    session.has_costly_write = false;
  }
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() {
    const std::scoped_lock lock(session_.mutex);
    session_.rehearses = false;
    tape_.clear();
  }

  /// Hands over at the step `last`, if it gets there. Returns a step that left the tape unfit for use, if one did.
  std::optional<int64_t> run(int64_t last) {
    for (int64_t step = 0; position_ != code_.end(); ++step) {
      if (step >= kMostSteps || session_.has_costly_write || tape_.is_full()) break;
      const Outcome outcome = step == last ? hand_over("it writes where a graph cannot") : try_instruction();
      if (outcome == Outcome::Spoiled) return step;
      if (outcome == Outcome::Ended) break;
    }
    return std::nullopt;
  }

  Rehearsed conclude() && {
    segment_->end = position_;
    Rehearsed found{.segment = nullptr, .reads = reads_, .signature = {}, .graph = tape_.graph, .frozen_storages = {}};
    found.reads.insert(found.reads.end(), stretch_.known_reads.begin(), stretch_.known_reads.end());
    std::ranges::sort(found.reads);
    found.reads.erase(std::ranges::unique(found.reads).begin(), found.reads.end());
    found.signature.emplace(stretch_.frame, found.reads, stretch_.serial_of);
    for (auto& [storage, stand_in] : stand_ins_) {
      const auto read = std::ranges::lower_bound(found.reads, stand_in.value) - found.reads.begin();
      stand_in.number += static_cast<int32_t>(found.signature->first_tensor_of(read));
    }
    describe_inputs(found);
    describe_results(found.graph);
    std::ranges::copy_if(reads_, std::back_inserter(segment_->dying),
                         [&](Ref value) { return !code_.is_live_at(value, position_); });
    found.segment = std::move(segment_);
    return found;
  }

 private:
  enum class Outcome : uint8_t { Done, Ended, Spoiled };
  /// It has a storage of its own, so that the graph does not depend on which tensors share memory.
  struct StandIn {
    at::Tensor tensor;
    Ref value;
    int32_t number;  // Among the tensors of its value, and in the end among those of the signature.
  };

  [[nodiscard]] const StandIn* stand_in_under(const at::Tensor& tensor) const {
    const auto found = stand_ins_.find(storage_of(tensor));
    return found == stand_ins_.end() ? nullptr : &found->second;
  }

  /// False if it has a value that no graph can read.
  bool read(Ref value) {
    if (is_constant(value) || is_known_[value]) return true;
    reads_.push_back(value);
    if (!Signature(stretch_.frame, {&value, 1}, [](const at::Tensor&) { return 0; }).is_whole()) return false;
    is_known_[value] = true;
    int32_t count = 0;
    own_.value(value) = map_leaves(stretch_.frame[value], [&](const c10::IValue& leaf) -> c10::IValue {
      if (!leaf.isTensor() || !leaf.toTensor().defined()) return leaf;
      const c10::InferenceMode without_autograd;
      ops::Tensor layout = layout_of(*leaf.toTensor().unsafeGetTensorImpl());
      layout.offset = 0;
      auto* data = static_cast<char*>(const_cast<void*>(leaf.toTensor().const_data_ptr()));
      const at::Tensor tensor(c10::make_intrusive<PendingTensor>(
          borrow(data, layout.end_byte().hint()), layout, TapePlace{&session_, TapePlace::kNoEpoch, ops::kNoTensor}));
      if (layout.is_wrapped_number) tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
      stand_ins_.emplace(storage_of(tensor), StandIn{tensor, value, count++});
      return tensor;
    });
    return true;
  }

  Outcome hand_over(const char* reason) {
    segment_->hands_over = true;
    segment_->reason = reason;
    return Outcome::Ended;
  }

  void load(const Instruction& instruction) {
    stack_.clear();
    for (const Ref operand : instruction.operands) stack_.push_back(own_[operand]);
  }

  Outcome try_instruction() {
    const Instruction& instruction = code_.instructions[position_];
    if (instruction.runs_alone) return Outcome::Ended;
    if (!std::ranges::all_of(instruction.operands, [&](Ref operand) { return read(operand); }))
      return hand_over("an operand is not a plain strided tensor of a supported dtype, or it requires grad");
    const c10::InferenceMode without_autograd;  // What needs autograd has no stand-in.
    load(instruction);
    if (instruction.op && instruction.op->hasTag(at::Tag::inplace_view) && stack_.at(0).isTensor() &&
        stand_in_under(stack_[0].toTensor()) != nullptr) {
      return hand_over("it changes the layout of a tensor that its graph did not make");
    }
    const size_t nodes = tape_.graph.nodes.size();
    const size_t writes = tape_.graph.writes.size();
    int32_t next = position_ + 1;
    Outcome outcome = Outcome::Done;
    try {
      next = successor(instruction, position_, stack_);
      compute(instruction, stack_);
    } catch (const NeedsData& need) {
      if (!instruction.written.empty() && tape_.graph.nodes.size() > nodes) return Outcome::Spoiled;
      outcome = leave_to_libtorch(instruction, need.reason());
    } catch (const std::exception&) {  // It will throw again, once all that comes before it has run.
      if (!instruction.written.empty() && tape_.graph.nodes.size() > nodes) return Outcome::Spoiled;
      outcome = hand_over(kWillThrow);
    }
    const auto writes_constant = [&](const ops::Tensor& write) {
      return !stand_ins_.contains(tape_.inputs[write.home].storage);
    };
    if (std::ranges::any_of(std::span(tape_.graph.writes).subspan(writes), writes_constant)) return Outcome::Spoiled;
    if (outcome != Outcome::Done) return outcome;
    own_.retire(instruction, stack_);
    for (const Ref result : instruction.results) is_known_[result] = is_set_[result] = true;
    position_ = next;
    return Outcome::Done;
  }

  Outcome leave_to_libtorch(const Instruction& instruction, const char* reason) {
    const bool is_first = position_ == stretch_.start && tape_.graph.writes.empty();
    if (tape_.is_full() && !is_first) return Outcome::Ended;
    if (!OpaqueCall::can_hold(instruction)) return hand_over(reason);
    // If it throws, there must be nothing to take back. So it begins the next graph.
    if (!tape_.graph.writes.empty()) return Outcome::Ended;
    load(instruction);
    try {
      for (size_t which = 0; which < stack_.size(); ++which)
        fit_to_schema(instruction.op->schema(), which, stack_[which]);
      const OpaqueCall& call = *stretch_.find_opaque_call(position_, stack_);
      if (!call.record(session_, stretch_.frame.variables, stack_)) return hand_over(reason);
      segment_->fallbacks.push_back({instruction.name(), reason != nullptr ? reason : "it looks at its operands' data",
                                     call_site_named(instruction.source), &call.nanoseconds});
    } catch (const std::exception&) {
      return Outcome::Spoiled;
    }
    return Outcome::Done;
  }

  void describe_inputs(Rehearsed& found) {
    ops::Graph& graph = found.graph;
    Segment& segment = *segment_;
    segment.has_work = tape_.has_work();
    segment.has_writes = !graph.writes.empty();
    segment.operators = std::ssize(graph.nodes);
    int32_t arguments = 0;
    for (int32_t number = 0; number < tape_.inputs.size(); ++number) {
      const Input& input = tape_.inputs[number];
      ops::Tensor& layout = graph.tensors[graph.inputs[number]];
      const auto stand_in = stand_ins_.find(input.storage);
      const c10::Storage storage(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(input.storage));
      Signature::Tensor source{};
      if (stand_in != stand_ins_.end()) {
        source = found.signature->tensors()[stand_in->second.number];
        segment.inputs.push_back({number, stand_in->second.number, input.first_byte, input.bytes, input.is_rewritten});
      } else {
        source.tensor = tensor_on(storage, layout);
        source.serial = stretch_.serial_of(source.tensor);
        if (source.serial == 0) segment.scalars.push_back(storage);
      }
      layout.is_frozen = source.serial != 0 && !input.is_rewritten;
      if (layout.is_frozen) found.frozen_storages.push_back(storage_of(source.tensor));
      const bool is_argument = stand_in != stand_ins_.end() && !layout.is_frozen && !stretch_.is_weight(source.tensor);
      graph.origins[number] = {.argument = is_argument ? arguments++ : -1, .is_weight = !is_argument};
      segment.serials.push_back(layout.is_frozen ? source.serial : 0);
      segment.addresses.push_back(input.live_data());
    }
  }

  void describe_results(ops::Graph& graph) {
    std::vector<at::Tensor> tensors;
    const auto take = [&](const c10::IValue& leaf) -> c10::IValue {
      if (!leaf.isTensor()) return leaf;
      tensors.push_back(leaf.toTensor());
      return at::Tensor();
    };
    for (Ref value = 0; value < std::ssize(code_.values); ++value) {
      if (is_set_[value] && code_.is_live_at(value, position_))
        segment_->assignments.emplace_back(value, map_leaves(own_[value], take));
    }
    absl::flat_hash_map<const c10::StorageImpl*, int32_t> memories;
    for (const at::Tensor& tensor : tensors) {
      if (tensor.defined()) memories.emplace(storage_of(tensor), -1);
    }
    for (int32_t home = 0; home < graph.storage_count; ++home) {
      const auto held = memories.find(tape_.storage(home).unsafeGetStorageImpl());
      if (held == memories.end()) continue;
      held->second = static_cast<int32_t>(graph.outputs.size());
      graph.outputs.push_back(home);
      segment_->memories.push_back({static_cast<int64_t>(tape_.storage(home).nbytes())});
    }
    segment_->output_count = graph.outputs.size();
    absl::flat_hash_map<const c10::TensorImpl*, int32_t> firsts;
    for (const at::Tensor& tensor : tensors) {
      Segment::Result& result = segment_->results.emplace_back();
      if (!tensor.defined()) continue;
      const auto [first, is_new] = firsts.emplace(tensor.unsafeGetTensorImpl(), segment_->results.size() - 1);
      result = is_new ? describe(tensor, memories.at(storage_of(tensor)))
                      : Segment::Result{Segment::Result::Source::Earlier, first->second};
    }
  }

  Segment::Result describe(const at::Tensor& tensor, int32_t& memory) {
    using Source = Segment::Result::Source;
    const StandIn* stand_in = stand_in_under(tensor);
    if (stand_in != nullptr && stand_in->tensor.is_same(tensor)) return {Source::Read, stand_in->number};
    if (stand_in == nullptr && memory < 0) {
      memory = static_cast<int32_t>(segment_->memories.size());
      const c10::Storage& storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
      segment_->memories.push_back({static_cast<int64_t>(storage.nbytes()), storage, stretch_.serial_of(tensor) == 0});
    }
    return {.source = stand_in != nullptr ? Source::ViewOfRead : Source::Memory,
            .index = stand_in != nullptr ? stand_in->number : memory,
            .dtype = tensor.scalar_type(),
            .sizes = c10::DimVector(tensor.sizes()),
            .strides = c10::DimVector(tensor.strides()),
            .offset = tensor.storage_offset(),
            .is_wrapped_number = tensor.unsafeGetTensorImpl()->is_wrapped_number()};
  }

  Session& session_;
  Tape& tape_;
  const Stretch& stretch_;
  const Bytecode& code_;
  Frame own_;
  std::vector<bool> is_known_;  // By value, whether own_ has it.
  std::vector<bool> is_set_;
  int32_t position_;
  Stack stack_;
  std::vector<Ref> reads_;
  absl::flat_hash_map<const c10::StorageImpl*, StandIn> stand_ins_;
  std::unique_ptr<Segment> segment_ = std::make_unique<Segment>();
};

}  // namespace

Rehearsed rehearse(Session& session, const Stretch& stretch) {
  for (int64_t last = -1;;) {
    Rehearsal rehearsal(session, stretch);
    const std::optional<int64_t> spoiler = rehearsal.run(last);
    if (!spoiler) return std::move(rehearsal).conclude();
    last = *spoiler;
  }
}

}  // namespace wick::detail
