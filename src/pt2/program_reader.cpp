// Reads the top of a model's record: its version, and what its graph's inputs and results stand for.
#include <absl/strings/strip.h>

#include "pt2/errors.h"
#include "pt2/exported_program.h"
#include "pt2/graph_reader.h"
#include "pt2/payloads.h"
#include "pt2/state.h"

namespace wick {

using namespace detail;  // NOLINT(google-build-using-namespace): the class is outside it only for its public name

class ExportedProgram::Reader {
 public:
  Reader(ExportedProgram& program, Json root)
      : program_(program),
        code_(program.code_),
        root_(root),
        module_(root["graph_module"]),
        graph_(module_["graph"]),
        scope_(graph_),
        declarer_(root, symbols_),
        weights_(program.archive_, "weights"),
        constants_(program.archive_, "constants") {}

  void read() {
    const std::vector<Ref> inputs = read_inputs();
    const std::vector<Ref> outputs = read_outputs(reader_.read(graph_, inputs));
    code_.add({.operands = {outputs.begin(), outputs.end()}});
    const std::vector<bool> is_written = find_written_values(code_);
    program_.interface_->suit(code_, is_written);
    program_.settle_weights(tensors_, is_written);
    code_.finish();
    drop_unread_results(code_);
    program_.variable_count_ = symbols_.names().size();
  }

 private:
  std::vector<Json> specs(std::string_view key, size_t count) const {
    std::vector<Json> all = module_["signature"][key].items();
    if (all.size() != count) refuse_as_corrupt(key, " has ", all.size(), " items for ", count, " of its graph");
    return all;
  }

  std::vector<Ref> read_inputs() {
    const std::vector<Json> parameters = graph_["inputs"].items();
    std::vector<Ref> inputs;
    std::vector<Json> arguments;
    std::vector<Ref> values;
    for (const Json spec : specs("input_specs", parameters.size())) {
      const Json parameter = parameters[inputs.size()];
      const Ref value = inputs.emplace_back(code_.add_value());
      const auto [kind, content] = spec.choice();
      if (kind == "user_input" || kind == "constant_input") {
        arguments.push_back(parameter);
        values.push_back(value);
        if (const std::optional<std::string_view> name = name_in(parameter)) user_inputs_[*name] = value;
      } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
        const std::string_view name = content[absl::StrCat(kind, "_name")].text();
        const bool is_in_state = kind == "parameter" || (kind == "buffer" && content["persistent"].flag());
        tensors_.emplace_back(value, (is_in_state ? weights_ : constants_).read(name));
        named_weights_[name] = value;
      } else if (kind == "custom_obj") {
        refuse(
            "it has an object of a custom class, which is pickled, and wick unpickles nothing. Export it with tensors "
            "alone");
      } else if (kind != "token") {
        refuse("it has an input of the unknown kind ", in_quotes(kind));
      }
    }
    program_.interface_ =
        std::make_unique<Interface>(Interface::Source{root_, scope_, arguments, values}, symbols_, declarer_);
    return inputs;
  }

  /// Copies what the graph has computed for them into its buffers and inputs. Returns the caller's results.
  std::vector<Ref> read_outputs(std::span<const Ref> results) {
    const std::vector<Json> arguments = graph_["outputs"].items();
    const std::vector<Json> all = specs("output_specs", arguments.size());
    if (results.size() != all.size()) refuse_as_corrupt("its graph has lists among its results");
    program_.results_ =
        Tree::read(call_signature_of(root_)["out_spec"].text(), module_.find("treespec_namedtuple_fields"));
    std::vector<std::string> paths;
    program_.results_.name(program_.results_.kind == Tree::Kind::Leaf ? "output" : "", paths);
    absl::flat_hash_map<Ref, Ref> written_back;
    std::vector<Ref> outputs;
    for (size_t which = 0; which < all.size(); ++which) {
      const auto [kind, content] = all[which].choice();
      if (kind == "user_output" || kind == "loss_output") {
        if (outputs.size() == paths.size()) refuse_as_corrupt("its graph has more results than its call");
        program_.outputs_.push_back(declarer_.declare(arguments[which], scope_, paths[outputs.size()]));
        outputs.push_back(results[which]);
      } else if (kind.ends_with("_mutation")) {
        const std::string_view name = content[absl::StrCat(absl::StripSuffix(kind, "_mutation"), "_name")].text();
        const auto& targets = kind.starts_with("user") ? user_inputs_ : named_weights_;
        if (!targets.contains(name)) refuse_as_corrupt("it writes ", in_quotes(name), ", which it does not have");
        written_back[results[which]] = reader_.call("copy_", std::array{targets.at(name), results[which]})[0];
      } else if (kind != "token") {
        refuse("it has a result of the kind ", in_quotes(kind), ". Export the model's forward pass alone");
      }
    }
    if (outputs.size() != paths.size()) refuse_as_corrupt("its graph has fewer results than its call");
    for (Ref& output : outputs) {
      if (written_back.contains(output)) output = written_back.at(output);
    }
    return outputs;
  }

  ExportedProgram& program_;
  Bytecode& code_;
  Json root_;
  Json module_;
  Json graph_;
  Scope scope_;
  Symbols symbols_;
  Declarer declarer_;
  GraphReader reader_{code_, symbols_};
  Payloads weights_;
  Payloads constants_;
  Tensors tensors_;
  absl::flat_hash_map<std::string_view, Ref> named_weights_;
  absl::flat_hash_map<std::string_view, Ref> user_inputs_;
};

ExportedProgram::ExportedProgram(const std::filesystem::path& file, Function& function)
    : function_(function), archive_(file) {
  // The newest that wick was written for. PyTorch itself reads any file with the same first number.
  constexpr std::pair<int64_t, int64_t> kSchema{8, 20};
  const c10::InferenceMode weights_serve_any_mode(false);
  const std::string name = "models/" + archive_.model_name() + ".json";
  const JsonDocument document(text_of(archive_.read(name, kMostJsonBytes)), name);
  const Json version = document.root()["schema_version"];
  const std::pair schema{version["major"].integer(), version["minor"].integer()};
  const std::string advice =
      absl::StrCat("schema ", schema.first, ".", schema.second, " is ", schema > kSchema ? "newer" : "older",
                   " than the ", kSchema.first, ".", kSchema.second, " that this wick knows. ",
                   schema > kSchema ? "Use a newer wick, or export" : "Export", " with PyTorch 2.13 to 2.15");
  if (schema.first != kSchema.first) refuse("its ", advice);
  try {
    Reader(*this, document.root()).read();
  } catch (const Error& error) {
    if (schema <= kSchema) throw;
    refuse(error.msg(), ". Its ", advice);
  }
}

}  // namespace wick
