#include "input_spec.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "error.h"

namespace wick_bench {
namespace {

using absl::StrCat;
using absl::StripAsciiWhitespace;
using c10::ScalarType;

constexpr double kMostBytes = 8.0 * (1 << 30);

struct Dtype {
  std::string_view name;
  std::string_view python_name;
  ScalarType type;
  double lowest;
  double highest;
};

template <class T>
Dtype dtype_of(std::string_view name, std::string_view python_name) {
  return {name, python_name, c10::CppTypeToScalarType<T>::value, static_cast<double>(std::numeric_limits<T>::lowest()),
          static_cast<double>(std::numeric_limits<T>::max())};
}

const std::array kDtypes{dtype_of<float>("f32", "float32"),     dtype_of<double>("f64", "float64"),
                         dtype_of<c10::Half>("f16", "float16"), dtype_of<c10::BFloat16>("bf16", "bfloat16"),
                         dtype_of<int64_t>("i64", "int64"),     dtype_of<int32_t>("i32", "int32"),
                         dtype_of<int16_t>("i16", "int16"),     dtype_of<int8_t>("i8", "int8"),
                         dtype_of<uint8_t>("u8", "uint8"),      dtype_of<bool>("bool", "bool")};

const Dtype& parse_dtype(std::string_view text) {
  const std::string name = absl::AsciiStrToLower(StripAsciiWhitespace(text));
  for (const Dtype& dtype : kDtypes) {
    if (name == dtype.name || name == dtype.python_name) return dtype;
  }
  const auto append_name = [](std::string* out, const Dtype& dtype) { *out += dtype.name; };
  throw UserError(StrCat("'", text, "' is not a dtype. Use one of ", absl::StrJoin(kDtypes, ", ", append_name), "."));
}

template <class T>
T parse_number(std::string_view text) {
  T number{};
  if constexpr (std::is_integral_v<T>) {
    if (!absl::SimpleAtoi(text, &number)) throw UserError(StrCat("'", text, "' is not a 64-bit integer."));
  } else if (!absl::SimpleAtod(text, &number) || !std::isfinite(number)) {
    throw UserError(StrCat("'", text, "' is not a finite number."));
  }
  return number;
}

template <class T>
Range<T> parse_range(std::string_view text) {
  if (text.find("...") != std::string_view::npos) throw UserError("a range has two dots, as in 1..8.");
  const size_t dots = text.find("..");
  const T low = parse_number<T>(text.substr(0, dots));
  const T high = dots == std::string_view::npos ? low : parse_number<T>(text.substr(dots + 2));
  if (low > high) throw UserError(StrCat("the range ", text, " is empty. Put its lower end first."));
  return {low, high};
}

template <class T>
Range<T> parse_values_as(std::string_view text, const Dtype& dtype) {
  const Range<T> range = parse_range<T>(text);
  if (static_cast<double>(range.low) < dtype.lowest || static_cast<double>(range.high) > dtype.highest) {
    throw UserError(StrCat(dtype.name, " holds only ", dtype.lowest, "..", dtype.highest, ", not ", text, "."));
  }
  return range;
}

/// `text` is what follows the closing bracket.
Values parse_values(std::string_view text, const Dtype& dtype) {
  const bool is_real = c10::isFloatingType(dtype.type);
  if (text.empty()) return default_values(dtype.type);
  if (!absl::ConsumePrefix(&text, "=")) {
    throw UserError(
        StrCat("'", text, "' follows the sizes. Write values as =0..9, and give each input its own --input."));
  }
  return is_real ? Values(parse_values_as<double>(text, dtype)) : parse_values_as<int64_t>(text, dtype);
}

bool is_name(std::string_view text) {
  const auto is_part = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !text.empty() && !absl::ascii_isdigit(text.front()) && std::ranges::all_of(text, is_part);
}

InputSpec parse_plain(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "none") return std::nullopt;
  if (word == "true" || word == "false") return word == "true";
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (double real = 0; absl::SimpleAtod(text, &real)) return real;
  throw UserError(
      "expected a tensor such as 'f32[1,3,224,224]', a saved file as @inputs.pt, a number, true, false or none.");
}

class Parser {
 public:
  void add(std::string_view text) {
    if (absl::ConsumePrefix(&text, "@")) {
      if (text.empty()) throw UserError("a file's name must follow the @.");
      inputs.specs.emplace_back(SavedSpec{text});
    } else if (text.find('[') != std::string_view::npos) {
      inputs.specs.emplace_back(parse_tensor(text));
    } else {
      inputs.specs.push_back(parse_plain(StripAsciiWhitespace(text)));
    }
  }

  Inputs inputs;

 private:
  TensorSpec parse_tensor(std::string_view text) {
    const size_t open = text.find('[');
    const size_t close = text.find(']', open);
    if (close == std::string_view::npos)
      throw UserError("the closing ] is missing. Put quotes around the whole input.");
    const Dtype& dtype = parse_dtype(text.substr(0, open));
    TensorSpec spec{dtype.type, {}, parse_values(StripAsciiWhitespace(text.substr(close + 1)), dtype)};
    if (const std::string_view list = StripAsciiWhitespace(text.substr(open + 1, close - open - 1)); !list.empty()) {
      for (const std::string_view item : absl::StrSplit(list, ',')) {
        spec.dimensions.push_back(parse_dimension(StripAsciiWhitespace(item)));
      }
    }
    check_bytes(spec, inputs);
    return spec;
  }

  size_t parse_dimension(std::string_view text) {
    if (is_name(text)) {
      if (const auto found = named_.find(text); found != named_.end()) return found->second;
      throw UserError(StrCat(text, " has no size yet. Give one where it first appears, as in ", text, "=1..8."));
    }
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos) return add_size(text);
    const std::string name(StripAsciiWhitespace(text.substr(0, equals)));
    if (!is_name(name)) throw UserError(StrCat("'", name, "' is not a name. Use letters, digits and underscores."));
    const size_t size = add_size(text.substr(equals + 1));
    const size_t first = named_.try_emplace(name, size).first->second;
    if (inputs.sizes[first] != inputs.sizes[size]) {
      throw UserError(StrCat(name, " already has other sizes. Write just ", name, " to share them."));
    }
    return first;
  }

  size_t add_size(std::string_view text) {
    const size_t colon = text.find(':');
    Range<int64_t>& size = inputs.sizes.emplace_back(parse_range<int64_t>(text.substr(0, colon)));
    if (size.low < 0) throw UserError("a size is negative. For one that varies, write a range such as 1..8.");
    if (colon != std::string_view::npos) {
      if (text.substr(0, colon).find("..") == std::string_view::npos)
        throw UserError("a step follows a range, as in 64..640:32.");
      size.step = parse_number<int64_t>(text.substr(colon + 1));
      if (size.step < 1) throw UserError("a step is at least 1, as in 64..640:32.");
      size.high -= (size.high - size.low) % size.step;
    }
    return inputs.sizes.size() - 1;
  }

  std::map<std::string, size_t, std::less<>> named_;
};

}  // namespace

// Zeros and ones are valid both as indices and as a mask.
Values default_values(ScalarType dtype) { return c10::isIntegralType(dtype, true) ? Range<int64_t>{0, 1} : Values(); }

void check_bytes(const TensorSpec& spec, const Inputs& inputs) {
  auto bytes = static_cast<double>(c10::elementSize(spec.dtype));
  for (const size_t size : spec.dimensions) bytes *= std::max(1.0, static_cast<double>(inputs.sizes[size].high));
  if (bytes > kMostBytes) throw UserError("it would take more than 8 GiB. Use smaller sizes.");
}

Inputs parse_inputs(const std::vector<std::string>& texts) {
  Parser parser;
  for (const std::string& text : texts) {
    try {
      parser.add(text);
    } catch (const UserError& error) {
      throw UserError(StrCat("--input '", text, "': ", error.what()));
    }
  }
  return parser.inputs;
}

std::string name_of(ScalarType dtype) {
  const auto* found = std::ranges::find(kDtypes, dtype, &Dtype::type);
  return found != kDtypes.end() ? std::string(found->name) : c10::toString(dtype);
}

}  // namespace wick_bench
