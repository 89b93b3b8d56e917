// A TorchScript module whose forward method has no effects is played as a loaded model is. Any other is traced.
#include <torch/csrc/jit/api/module.h>
#include <wick/detail/model.h>

#include "model/player.h"
#include "reference/plain_tensors.h"
#include "script/translation.h"
#include "trace/eligibility.h"
#include "trace/hook_key.h"
#include "trace/reads.h"

namespace wick::detail {
namespace {

class ScriptModel final : public Attachment {
 public:
  ScriptModel(Function& function, torch::jit::Module module) : function_(function), module_(std::move(module)) {}

  void reset() override {
    if (Playable* playable = ready_) playable->player.forget();
  }

  std::optional<c10::IValue> try_forward(Session& session, const torch::jit::Module& module, Stack arguments,
                                         const Keywords& keywords) {
    Playable* playable = module._ivalue() == module_._ivalue() ? find_playable() : nullptr;
    if (playable == nullptr) return std::nullopt;
    const ScriptProgram& program = playable->program;
    arguments.insert(arguments.begin(), module._ivalue());
    playable->schema.checkAndNormalizeInputs(arguments, keywords);
    Frame frame(program.code);
    for (size_t which = 0; which < program.arguments.size(); ++which)
      frame.value(program.arguments[which]) = std::move(arguments[which + 1]);
    load_attributes(program, frame);

    const auto provenance_of = [&](const at::Tensor& tensor) {
      const std::scoped_lock lock(session.mutex);
      return session.barrier.provenance_of(tensor);
    };
    const auto is_weight = [&](const at::Tensor& tensor) { return provenance_of(tensor).origin.is_weight; };
    const auto serial_of = [&](const at::Tensor& tensor) -> int64_t {
      if (!function_.options().freeze_weights || tensor.numel() == 0) return 0;
      const std::scoped_lock lock(session.mutex);
      const Provenance provenance = session.barrier.provenance_of(tensor);
      const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
      return provenance.origin.is_weight
                 ? freeze(session, impl.unsafe_storage(), layout_of(impl), provenance.role, current_float_mode())
                 : 0;
    };
    if (!playable->player.run_if_pure(session, frame, {serial_of, is_weight})) return std::nullopt;
    return frame[program.code.instructions.back().operands[0]];
  }

 private:
  struct Playable {
    Playable(const torch::jit::Module& module, Function& function)
        : schema(module.get_method("forward").function().getSchema()),
          program(module),
          player(program.code, function) {}

    c10::FunctionSchema schema;
    ScriptProgram program;
    Player player;
  };

  Playable* find_playable() {
    std::call_once(translation_, [&] {
      const std::optional<torch::jit::Method> method = module_.find_method("forward");
      if (!method || !method->function().isGraphFunction()) return;
      const PlainMode untraced;
      ready_ = &playable_.emplace(module_, function_);
    });
    return ready_;
  }

  void load_attributes(const ScriptProgram& program, Frame& frame) const {
    absl::FixedArray<const c10::IValue*> found(program.attributes.size());
    for (size_t number = 0; number < found.size(); ++number) {
      const auto& [owner, slot, value] = program.attributes[number];
      found[number] = &(owner < 0 ? *module_._ivalue() : found[owner]->toObjectRef()).getSlot(slot);
      if (value) frame.value(*value) = *found[number];
    }
    for (const auto& [value, tensor] : program.tensors) frame.value(value) = tensor;
  }

  Function& function_;
  torch::jit::Module module_;
  std::once_flag translation_;
  std::optional<Playable> playable_;
  std::atomic<Playable*> ready_ = nullptr;
};

}  // namespace

void attach_script(Function& function, const torch::jit::Module& module) {
  function.attach(std::make_unique<ScriptModel>(function, module));
}

c10::IValue forward_script(const torch::jit::Module& module, ScriptArguments arguments, const Keywords& keywords) {
  Session* session = is_hook_on() ? Session::current() : nullptr;
  auto* model = session != nullptr ? dynamic_cast<ScriptModel*>(session->function().attachment()) : nullptr;
  if (model != nullptr && session->tape.is_empty() && check_modes() == nullptr) {
    if (std::optional<c10::IValue> result = model->try_forward(*session, module, arguments, keywords))
      return *std::move(result);
  }
  const ScriptScope scope;
  return module.get_method("forward")(std::move(arguments), keywords);
}

}  // namespace wick::detail
