#include "tensor_protocol.h"

#include <ATen/Dispatch.h>
#include <ATen/ScalarOps.h>
#include <ATen/core/jit_type.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/view_as_real.h>
#include <absl/strings/str_join.h>

#include <charconv>
#include <ranges>

#include "json_body.h"
#include "request_limits.h"

namespace server {
namespace {

using Tree = nlohmann::json;
using Kind = wick::Declaration::Kind;

constexpr auto kDtypeNames = std::to_array<std::pair<std::string_view, c10::ScalarType>>({{"float32", at::kFloat},
                                                                                          {"float64", at::kDouble},
                                                                                          {"float16", at::kHalf},
                                                                                          {"bfloat16", at::kBFloat16},
                                                                                          {"int64", at::kLong},
                                                                                          {"int32", at::kInt},
                                                                                          {"int16", at::kShort},
                                                                                          {"int8", at::kChar},
                                                                                          {"uint8", at::kByte},
                                                                                          {"bool", at::kBool}});

std::string_view name_of(c10::ScalarType dtype) {
  const auto* found = std::ranges::find(kDtypeNames, dtype, &decltype(kDtypeNames)::value_type::second);
  return found != kDtypeNames.end() ? found->first : c10::toString(dtype);
}

std::string text_of(const Tree& tree) { return tree.dump(-1, ' ', false, Tree::error_handler_t::replace); }

/// JSON has no infinities, so they and NaN are strings.
std::optional<double> real_in(const Tree& number) {
  if (number.is_number()) return number.get<double>();
  if (number == "Infinity" || number == "-Infinity") return number == "Infinity" ? HUGE_VAL : -HUGE_VAL;
  return number == "NaN" ? std::optional(std::nan("")) : std::nullopt;
}

bool is_int64(const Tree& number) {
  return number.is_number_integer() && (!number.is_number_unsigned() || number.get<uint64_t>() <= INT64_MAX);
}

class TensorReader {
 public:
  TensorReader(const Tree& data, std::string_view name) : name_(name) {
    for (const Tree* level = &data; level->is_array(); level = &level->front()) {
      sizes_.push_back(std::ssize(*level));
      if (level->empty()) break;
    }
    collect(data, 0);
  }

  [[nodiscard]] at::Tensor read(c10::ScalarType dtype) const {
    if (dtype == c10::ScalarType::Undefined) dtype = natural_dtype();
    const bool is_real = !c10::isIntegralType(dtype, true);
    const at::Tensor wide = at::empty(sizes_, is_real ? at::kDouble : at::kLong);
    const auto require = [&](bool fits) {
      if (!fits) fail(absl::StrCat("has a value that is no ", name_of(dtype)));
    };
    void* data = wide.data_ptr();
    for (size_t place = 0; place < numbers_.size(); ++place) {
      const Tree& number = *numbers_[place];
      if (is_real) {
        const std::optional<double> real = real_in(number);
        require(real.has_value());
        static_cast<double*>(data)[place] = real.value();
      } else {
        require(is_int64(number) || (dtype == at::kBool && number.is_boolean()));
        static_cast<int64_t*>(data)[place] = number.is_boolean() ? int64_t{number == true} : number.get<int64_t>();
      }
    }
    const at::Tensor tensor = wide.to(dtype);
    require(is_real || tensor.to(at::kLong).equal(wide));
    return tensor;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw BadRequest(absl::StrCat(name_, " ", cause, "."), "inputs");
  }

  void collect(const Tree& level, size_t axis) {
    if (level.is_array() != (axis < sizes_.size()) || (level.is_array() && std::ssize(level) != sizes_[axis]))
      fail("has rows of different lengths");
    if (!level.is_array()) return numbers_.push_back(&level);
    for (const Tree& item : level) collect(item, axis + 1);
  }

  [[nodiscard]] c10::ScalarType natural_dtype() const {
    if (numbers_.empty()) return at::kFloat;
    if (std::ranges::all_of(numbers_, &Tree::is_boolean)) return at::kBool;
    return std::ranges::all_of(numbers_, &Tree::is_number_integer) ? at::kLong : at::kFloat;
  }

  std::string_view name_;
  std::vector<int64_t> sizes_;
  std::vector<const Tree*> numbers_;
};

c10::IValue read_input(const Tree& value, const wick::Declaration& input) {
  if (value.is_null()) return {};
  if (input.kind != Kind::Tensor) {
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_string()) return value.get<std::string>();
    if (is_int64(value) && input.dtype != at::kDouble) return value.get<int64_t>();
    if (value.is_number()) return value.get<double>();
    throw BadRequest(absl::StrCat(input.name, " must not be an ", value.type_name(), "."), "inputs");
  }
  if (!value.is_object()) return TensorReader(value, input.name).read(input.dtype);
  const std::string dtype = value.contains("dtype") && value["dtype"].is_string() ? value["dtype"] : "";
  const auto* found = std::ranges::find(kDtypeNames, dtype, &decltype(kDtypeNames)::value_type::first);
  if (found == kDtypeNames.end() || !value.contains("data")) {
    throw BadRequest(absl::StrCat(input.name, " must be an array, or have data and one of the dtypes ",
                                  absl::StrJoin(kDtypeNames | std::views::keys, ", "), "."),
                     "inputs");
  }
  return TensorReader(value["data"], input.name).read(found->second);
}

void add_outputs(const c10::IValue& value, const std::string& path, Outputs& outputs) {
  const auto add = [&](const c10::IValue& item, const auto& key) {
    add_outputs(item, c10::str(path, path.empty() ? "" : ".", key), outputs);
  };
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict())
      add(entry.value(), entry.key().isString() ? entry.key().toStringRef() : c10::str(entry.key()));
  } else if (value.isTuple() || value.isList()) {
    const auto items = value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
    const auto names = value.isTuple() ? value.toTupleRef().type()->names() : std::nullopt;
    for (size_t which = 0; which < items.size(); ++which) add(items[which], names ? (*names)[which] : c10::str(which));
  } else {
    outputs.emplace_back(path.empty() ? "output" : path, value);
  }
}

template <class T>
void append_number(std::string& json, T number) {
  if constexpr (std::is_same_v<T, bool>) {
    json += number ? "true" : "false";
  } else if (const auto real = static_cast<double>(number); !std::isfinite(real)) {
    json += std::isnan(real) ? R"("NaN")" : (real > 0 ? R"("Infinity")" : R"("-Infinity")");
  } else {
    std::array<char, 32> digits{};
    json.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
}

template <class T>
void append_elements(std::string& json, c10::IntArrayRef sizes, const T*& next) {
  if (sizes.empty()) return append_number(json, *next++);
  json += '[';
  for (int64_t row = 0; row < sizes[0]; ++row) append_elements(json += row > 0 ? "," : "", sizes.slice(1), next);
  json += ']';
}

void append_tensor(std::string& json, at::Tensor tensor) {
  if (tensor.is_complex()) tensor = at::view_as_real(tensor.resolve_conj());
  if (tensor.is_floating_point() && tensor.scalar_type() != at::kDouble) tensor = tensor.to(at::kFloat);
  tensor = tensor.to_dense().contiguous();
  AT_DISPATCH_ALL_TYPES_AND(at::kBool, tensor.scalar_type(), "the answer", [&] {
    const auto* next = tensor.const_data_ptr<scalar_t>();
    append_elements(json, tensor.sizes(), next);
  });
}

Tree tree_of(std::span<const wick::Declaration> declarations) {
  Tree all = Tree::array();
  for (const wick::Declaration& declared : declarations) {
    constexpr std::array kKinds{"tensor", "number", "constant"};
    Tree& item = all.emplace_back(Tree{{"name", declared.name}, {"kind", kKinds[static_cast<size_t>(declared.kind)]}});
    if (declared.dtype != c10::ScalarType::Undefined) item["dtype"] = name_of(declared.dtype);
    for (const wick::Dimension& size : declared.shape) {
      const Tree range{
          {"formula", size.formula}, {"min", size.min}, {"max", size.max == INT64_MAX ? Tree() : Tree(size.max)}};
      item["shape"].push_back(size.formula.empty() ? Tree(size.min) : range);
    }
  }
  return all;
}

}  // namespace

Call parse_call(std::string_view body, std::span<const wick::Declaration> inputs) {
  Tree json = parse_body<Tree>(
      body, {kMostTensorNesting, kMostTensorValues, kMostTensorObjects, R"({"inputs": {"x": [[1.0, 2.0]]}})"});
  const Tree& given = json["inputs"];
  const std::string names = absl::StrJoin(inputs | std::views::transform(&wick::Declaration::name), ", ");
  if (!given.is_structured() || (given.is_array() && given.size() > inputs.size()))
    throw BadRequest(absl::StrCat("inputs must be an object or an array with the model's inputs: ", names, "."),
                     "inputs");
  Call call;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const wick::Declaration& input = inputs[position];
    if (given.is_array() ? position >= given.size() : !given.contains(input.name)) continue;
    call.names.push_back(input.name);
    call.values.push_back(read_input(given.is_array() ? given[position] : given[input.name], input));
  }
  if (call.names.size() != given.size())
    throw BadRequest(absl::StrCat("inputs has a name that is none of the model's: ", names, "."), "inputs");
  return call;
}

Outputs flatten_outputs(const c10::IValue& result) {
  Outputs outputs;
  add_outputs(result, "", outputs);
  return outputs;
}

std::string outputs_json(const Outputs& outputs) {
  constexpr int64_t kMostElements = 16 << 20;
  int64_t elements = 0;
  std::string json = R"({"outputs":{)";
  for (const auto& [name, value] : outputs) {
    absl::StrAppend(&json, json.back() == '{' ? "" : ",", text_of(name), ":");
    if (value.isTensor() && value.toTensor().defined()) {
      elements += value.toTensor().numel();
      if (elements > kMostElements)
        throw BadRequest(
            absl::StrCat("The answer would have more than ", kMostElements, " numbers. Send less at once."));
      append_tensor(json, value.toTensor());
    } else if (value.isScalar()) {
      append_tensor(json, at::scalar_to_tensor(value.toScalar()));
    } else {
      json += value.isString() ? text_of(value.toStringRef()) : "null";
    }
  }
  return json + "}}";
}

std::string description_json(std::span<const wick::Declaration> inputs, std::span<const wick::Declaration> outputs) {
  return text_of({{"inputs", tree_of(inputs)}, {"outputs", tree_of(outputs)}});
}

}  // namespace server
