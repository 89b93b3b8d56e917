#include "contender.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <torch/csrc/jit/api/module.h>

#include <algorithm>
#include <ranges>

#include "error.h"
#include "files.h"

namespace wick_bench {
namespace {

using absl::StrCat;

torch::jit::Method find_method(const torch::jit::Module& module, const std::string& name) {
  if (const auto method = module.find_method(name)) return *method;
  const auto append_name = [](std::string* out, const torch::jit::Method& method) { *out += method.name(); };
  const std::string names = absl::StrJoin(module.get_methods(), ", ", append_name);
  if (names.empty())
    throw UserError(
        "the file has no methods: it holds only tensors, as one from torch::save does. Save the model as TorchScript.");
  throw UserError(StrCat("the model has no method '", name, "'. Choose one with --method: ", names));
}

std::string signature_of(const torch::jit::Method& method) {
  const auto append = [](std::string* out, const c10::Argument& argument) {
    absl::StrAppend(out, argument.name(), ": ", argument.type()->repr_str());
    if (argument.default_value()) *out += c10::str(" = ", *argument.default_value());
  };
  const auto& arguments = method.function().getSchema().arguments();
  return StrCat(method.name(), "(", absl::StrJoin(arguments.begin() + 1, arguments.end(), ", ", append), ")");
}

void check_method_fits(const torch::jit::Method& method, const Sample& sample) {
  const auto arguments = c10::ArrayRef(method.function().getSchema().arguments()).slice(1);
  const auto is_required = [](const c10::Argument& argument) { return !argument.default_value(); };
  if (sample.size() > arguments.size() || std::ranges::any_of(arguments.slice(sample.size()), is_required)) {
    throw UserError(StrCat("the model has ", signature_of(method), ", but was given ", describe(sample),
                           ".\nGive one --input for each argument, such as --input 'f32[1,3,224,224]'."));
  }
  for (size_t i = 0; i < sample.size(); ++i) {
    if (sample[i].type()->isSubtypeOf(*arguments[i].type())) continue;
    throw UserError(StrCat("the model has ", signature_of(method), ", but ", arguments[i].name(), " was given ",
                           describe({sample[i]}), ".\nwick-bench --help shows how to write each kind of input."));
  }
}

class ScriptContender final : public Contender {
 public:
  ScriptContender(const Arguments& args, const std::optional<wick::Options>& options)
      : Contender(!options), module_(load_model(args.model)), method_(find_method(module_, args.method)) {
    if (options) fast_ = wick::compile(module_, *options);
  }

  void check_fit(const Sample& sample) const override { check_method_fits(method_, sample); }
  [[nodiscard]] const wick::Controls& controls() const override { return fast_.value(); }

 protected:
  [[nodiscard]] std::string signature() const override { return signature_of(method_); }
  [[nodiscard]] c10::IValue run(const Sample& sample) const override {
    if (!fast_) return method_(sample);
    if (method_.name() == "forward") return (*fast_)(sample);
    return fast_->run([&](const Sample& arguments) { return method_(arguments); }, sample);
  }

 private:
  torch::jit::Module module_;
  torch::jit::Method method_;
  std::optional<wick::Compiled<torch::jit::Module>> fast_;
};

class ExportedContender final : public Contender {
 public:
  ExportedContender(const Arguments& args, const std::optional<wick::Options>& options)
      : Contender(!options), model_(wick::load(args.model, options.value_or(wick::Options()))) {
    if (args.method != "forward") throw UserError("a .pt2 file has one method, so leave out --method.");
    std::ranges::copy_if(model_.inputs(), std::back_inserter(variables_), [](const wick::Declaration& input) {
      return input.kind != wick::Declaration::Kind::Constant;
    });
  }

  [[nodiscard]] Inputs inputs_from(Inputs given) const override {
    if (given.specs.empty()) std::ranges::for_each(variables_, [&](const auto& input) { add_example(input, given); });
    return given;
  }
  [[nodiscard]] const wick::Controls& controls() const override { return model_; }

 protected:
  [[nodiscard]] std::string signature() const override {
    return StrCat("forward(", absl::StrJoin(variables_ | std::views::transform(&wick::Declaration::name), ", "), ")");
  }

  // With a sample for each tensor and number, those need not be nested as the model takes them.
  [[nodiscard]] c10::IValue run(const Sample& sample) const override {
    const auto is_leaf = [](const c10::IValue& value) { return value.isTensor() || value.isScalar(); };
    if (sample.size() != variables_.size() || !std::ranges::all_of(sample, is_leaf))
      return is_eager_ ? model_.eager(sample) : model_(sample);
    wick::Keywords leaves;
    for (size_t which = 0; which < sample.size(); ++which) leaves[variables_[which].name] = sample[which];
    return is_eager_ ? model_.eager(leaves) : model_(leaves);
  }

 private:
  static void add_example(const wick::Declaration& input, Inputs& inputs) {
    const auto has_example = [](const wick::Dimension& dimension) { return dimension.example >= 0; };
    const bool is_tensor = input.kind == wick::Declaration::Kind::Tensor;
    if (is_tensor ? !std::ranges::all_of(input.shape, has_example) : input.shape.empty())
      throw UserError(StrCat("the file has no example of ", input.name, ". Give one --input for each of its inputs."));
    if (!is_tensor) {
      inputs.specs.emplace_back(input.shape[0].example);
      return;
    }
    TensorSpec spec{input.dtype, {}, default_values(input.dtype)};
    for (const wick::Dimension& dimension : input.shape) {
      spec.dimensions.push_back(inputs.sizes.size());
      inputs.sizes.push_back({dimension.example, dimension.example});
    }
    check_bytes(spec, inputs);
    inputs.specs.emplace_back(std::move(spec));
  }

  wick::Compiled<wick::ExportedProgram> model_;
  std::vector<wick::Declaration> variables_;
};

}  // namespace

std::unique_ptr<Contender> Contender::make(const Arguments& args, const std::optional<wick::Options>& options) {
  if (!is_exported_program(args.model)) return std::make_unique<ScriptContender>(args, options);
  try {
    return std::make_unique<ExportedContender>(args, options);
  } catch (const wick::Error& error) {
    throw UserError(error.msg() + ".");
  }
}

c10::IValue Contender::call(const Sample& sample) const {
  try {
    return run(sample);
  } catch (const std::exception& error) {
    const std::string failure = StrCat(" on ", describe(sample), ": ", cause_of(error));
    if (!is_eager_) throw WickFailure("the model runs eagerly, but fails through wick" + failure);
    throw UserError(StrCat("the model fails without wick", failure, "\nCheck the inputs of ", signature(),
                           ": their sizes, dtypes and values.\nSizes that must be equal need a name, as in "
                           "--input 'i64[b=1..8,n=16..128]' --input 'i64[b,n]'."));
  }
}

double Contender::time(const Sample& sample) const {
  const Sample arguments = copy_of(sample);
  const auto start = std::chrono::steady_clock::now();
  call(arguments);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace wick_bench
