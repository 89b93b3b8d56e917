// The nodes that take graphs or operators as arguments. They become jumps and plain calls.
#include <ATen/core/Tensor.h>

#include "model/builtins.h"
#include "pt2/enumerations.h"
#include "pt2/errors.h"
#include "pt2/graph_reader.h"

namespace wick::detail {
namespace {

std::vector<Ref> joined(std::initializer_list<std::span<const Ref>> parts) {
  std::vector<Ref> all;
  for (const std::span<const Ref> part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

}  // namespace

std::vector<Ref> GraphReader::read_flat(std::span<const Json> arguments, const Scope& scope) {
  std::vector<Ref> all;
  for (const Json argument : arguments) {
    const std::optional<std::vector<Ref>> items = read_items(argument, scope);
    items ? static_cast<void>(all.insert(all.end(), items->begin(), items->end()))
          : all.push_back(read_argument(argument, scope));
  }
  return all;
}

std::vector<Ref> GraphReader::read_subgraph(Json argument, std::span<const Ref> inputs) {
  return read(argument["as_graph"]["graph"], inputs);
}

Ref GraphReader::read_condition(Json argument, Ref value) {
  return argument.choice().key == "as_tensor" ? call("is_nonzero", {&value, 1})[0] : value;
}

std::vector<Ref> GraphReader::read_in_modes(const ModelModes& modes, const Node& node, size_t graph,
                                            const Scope& scope) {
  const Json body = node[graph];
  const ModelModes outer = std::exchange(modes_, modes);
  const std::vector<Ref> results = read_subgraph(body, read_flat(std::span(node.positional).subspan(graph + 1), scope));
  modes_ = outer;
  return results;
}

std::vector<Ref> GraphReader::read_while_loop(const Node& node, const Scope& scope) {
  std::vector<Ref> initial = read_flat(std::array{node[2]}, scope);
  const std::vector<Ref> others = read_flat(std::array{node[3]}, scope);
  // A loop that never begins must not return its inputs themselves.
  if (node[2].choice().key == "as_tensors") {
    for (Ref& tensor : initial) tensor = call("clone", {&tensor, 1})[0];
  }
  const auto test = [&](std::span<const Ref> carried) {
    const std::vector<Ref> results = read_subgraph(node[0], joined({carried, others}));
    if (results.size() != 1) refuse_as_corrupt("a loop has ", results.size(), " conditions");
    return read_condition(node[0]["as_graph"]["graph"]["outputs"].items()[0], results[0]);
  };
  return add_loop(code_, initial, test,
                  [&](std::span<const Ref> carried) { return read_subgraph(node[1], joined({carried, others})); });
}

/// The body takes what is carried, a slice of each sequence and the others. It gives what is carried, and slices.
std::vector<Ref> GraphReader::read_scan(Json body, std::vector<Ref> carried, std::span<const Ref> sequences,
                                        std::span<const Ref> others) {
  const size_t carried_count = carried.size();
  const size_t result_count = body["as_graph"]["graph"]["outputs"].items().size();
  if (sequences.empty() || result_count < carried_count) refuse_as_corrupt("a scan has too few sequences or results");
  const Ref zero = code_.add_constant(0);
  const Ref length = call("sym_size.int", std::array{sequences[0], zero})[0];
  std::vector<Ref> lists(result_count - carried_count);
  for (Ref& list : lists) list = add_list(code_, c10::TensorType::get(), {});
  const auto test = [&](std::span<const Ref> now) {
    return add_arithmetic(code_, Arithmetic::Less, std::array{now.back(), length});
  };
  const auto round = [&](std::span<const Ref> now) {
    std::vector<Ref> slices;
    for (const Ref sequence : sequences)
      slices.push_back(call("select.int", std::array{sequence, zero, now.back()})[0]);
    std::vector<Ref> next = read_subgraph(body, joined({now.first(carried_count), slices, others}));
    if (next.size() != result_count) refuse_as_corrupt("a scan has lists among its results");
    for (size_t which = 0; which < lists.size(); ++which) add_append(code_, lists[which], next[carried_count + which]);
    next.resize(carried_count);
    next.push_back(add_arithmetic(code_, Arithmetic::Add, std::array{now.back(), code_.add_constant(1)}));
    return next;
  };
  carried.push_back(zero);
  std::vector<Ref> results = add_loop(code_, carried, test, round);
  results.pop_back();
  for (const Ref list : lists) results.push_back(call("stack", {&list, 1})[0]);
  return results;
}

/// Its first argument and result are tokens, which keep effects in order. Here nothing is reordered anyway.
std::vector<Ref> GraphReader::read_with_effects(const Node& node, const Scope& scope) {
  constexpr size_t kFirstArgument = 2;
  const c10::OperatorHandle op = find_operator(node[1]["as_operator"].text());
  Instruction instruction = make_call(op, [&](const c10::Argument& declared, size_t position) {
    const bool is_positional = kFirstArgument + position < node.positional.size();
    const std::optional<Json> argument = is_positional ? node[kFirstArgument + position] : node.find(declared.name());
    return argument ? std::optional(read_operand(*argument, declared, scope)) : std::nullopt;
  });
  instruction.runs_alone = true;
  const std::array none{code_.add_constant({})};
  const std::vector<Ref> results = add(std::move(instruction));
  return joined({none, results.empty() ? std::span<const Ref>(none) : results});
}

/// The views that will be taken of it count from the start of its storage.
Ref GraphReader::copy_with_layout(Ref tensor) {
  const Ref copy = add_function(code_, {&tensor, 1}, [](Stack& stack) {
    if (stack[0].isNone()) return;
    const at::Tensor source = stack[0].toTensor();
    const auto elements = static_cast<int64_t>(source.storage().nbytes() / source.itemsize());
    stack[0] = source.as_strided({elements}, {1}, 0)
                   .clone()
                   .as_strided(source.sizes(), source.strides(), source.storage_offset());
  });
  code_.instructions.back().runs_alone = true;
  return copy;
}

Ref GraphReader::read_view_of_base(const Node& node, const std::string& prefix, std::span<const Ref> bases,
                                   const Scope& scope) {
  const auto part = [&](const char* suffix) {
    const std::optional<Json> argument = node.find(prefix + suffix);
    if (!argument) refuse("it calls an operator that writes its arguments in a way that wick does not know");
    return *argument;
  };
  if (part("_base_index").choice().key == "as_none") return code_.add_constant({});
  const int64_t index = part("_base_index")["as_int"].integer();
  if (index < 0 || index >= std::ssize(bases)) refuse_as_corrupt("an operator writes a tensor that it is not given");
  const auto number = [&](const char* suffix) { return read_argument(part(suffix), scope); };
  const auto list = [&](const char* suffix) {
    return make_list(c10::IntType::get(), read_flat(std::array{part(suffix)}, scope));
  };
  if (node.find(prefix + "_storage_offset"))
    return call("as_strided", std::array{bases[index], list("_size"), list("_stride"), number("_storage_offset")})[0];
  if (!node.find(prefix + "_slice_dim")) return bases[index];
  return call("slice.Tensor",
              std::array{bases[index], number("_slice_dim"), number("_slice_start"), number("_slice_end")})[0];
}

/// An operator that writes its arguments gets copies, and those follow its own results.
std::vector<Ref> GraphReader::read_functionalized(const Node& node, bool has_bases, const Scope& scope) {
  std::vector<Ref> copies;
  const auto copies_of = [&](Json argument) {
    return c10::fmap(read_flat({&argument, 1}, scope), [&](Ref tensor) { return copy_with_layout(tensor); });
  };
  if (const std::optional<Json> bases = node.find("_all_bases")) copies = copies_of(*bases);
  const auto written_operand = [&](const c10::Argument& declared) -> std::optional<Ref> {
    const std::string prefix = "_" + declared.name();
    if (!has_bases) {
      const std::optional<Json> argument = node.find(declared.name());
      if (!argument) return std::nullopt;
      const std::vector<Ref> tensors = copies_of(*argument);
      return copies.emplace_back(argument->choice().value.is_array() ? add_list(code_, c10::TensorType::get(), tensors)
                                                                     : tensors[0]);
    }
    const std::optional<Json> length = node.find(prefix + "_length");
    if (!length) return read_view_of_base(node, prefix, copies, scope);
    if (length->choice().key == "as_none") return code_.add_constant({});
    std::vector<Ref> views;
    while (std::ssize(views) < (*length)["as_int"].integer())
      views.push_back(read_view_of_base(node, absl::StrCat(prefix, "_", views.size()), copies, scope));
    return add_list(code_, element_type_of(declared), views);
  };
  const c10::OperatorHandle op = find_operator(node[0]["as_operator"].text());
  std::vector<Ref> results = add(make_call(op, [&](const c10::Argument& declared, size_t /*position*/) {
    if (is_written(declared)) return written_operand(declared);
    const std::optional<Json> argument = node.find(declared.name());
    return argument ? std::optional(read_operand(*argument, declared, scope)) : std::nullopt;
  }));
  if (results.empty()) results.push_back(code_.add_constant({}));
  return joined({results, copies});
}

std::vector<Ref> GraphReader::read_higher_order(std::string_view name, const Node& node, const Scope& scope) {
  const auto flat = [&](size_t position) { return read_flat(std::array{node[position]}, scope); };
  ModelModes modes = modes_;
  if (name == "cond") {
    const std::vector<Ref> operands = flat(3);
    return add_choice(
        code_, read_condition(node[0], read_argument(node[0], scope)), [&] { return read_subgraph(node[1], operands); },
        [&] { return read_subgraph(node[2], operands); });
  }
  if (name == "wrap_with_set_grad_enabled") {
    modes.is_without_grad = !node[0]["as_bool"].flag();
    return read_in_modes(modes, node, 1, scope);
  }
  if (name == "wrap_with_autocast") {
    constexpr size_t kGraph = 4;
    const std::optional<Json> dtype = node[1].find("as_scalar_type");
    if (node[0]["as_string"].text() == "cpu") {
      modes.sets_autocast = true;
      modes.autocast = dtype ? read_dtype(*dtype) : modes.autocast.value_or(c10::kBFloat16);
      if (!node[2]["as_bool"].flag() || (modes.autocast != c10::kBFloat16 && modes.autocast != c10::kHalf))
        modes.autocast.reset();
    }
    return read_in_modes(modes, node, kGraph, scope);
  }
  if (name == "while_loop") return read_while_loop(node, scope);
  if (name == "map_impl") return read_scan(node[0], {}, flat(1), flat(2));
  if (name == "scan") return read_scan(node[0], flat(1), flat(2), flat(3));
  if (name == "hints_wrapper") return read_subgraph(node[0], flat(1));
  if (name == "invoke_subgraph") {
    static_cast<void>(node[1]);  // The graph's name.
    return read_subgraph(node[0], read_flat(std::span(node.positional).subspan(2), scope));
  }
  if (name == "with_effects") return read_with_effects(node, scope);
  if (name == "auto_functionalized" || name == "auto_functionalized_v2")
    return read_functionalized(node, name.ends_with("2"), scope);
  refuse("it uses the higher-order operator ", in_quotes(name),
         ", which only Python can run. Export the model without it");
}

}  // namespace wick::detail
