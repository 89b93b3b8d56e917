#include "print.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ostream>
#include <set>

namespace wick::fuzz {
namespace {

using std::string;

constexpr int64_t kMostElements = 36;

string name(Id id) { return "v" + std::to_string(id); }

string text(None /*none*/) { return "{}"; }
string text(const Value& value) { return value.id < 0 ? "std::nullopt" : name(value.id); }
string text(bool flag) { return flag ? "true" : "false"; }
string text(const string& word) { return '"' + word + '"'; }
string text(int64_t integer) {
  return integer == INT64_MAX ? "INT64_MAX" : integer == INT64_MIN ? "INT64_MIN" : std::to_string(integer);
}
string text(double real) {
  if (std::isnan(real)) return "NAN";
  if (std::isinf(real)) return real > 0 ? "INFINITY" : "-INFINITY";
  std::array<char, 32> buffer{};
  const string digits(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), real).ptr);
  return digits.find_first_of(".e") == string::npos ? digits + ".0" : digits;
}
string text(Dtype dtype) {
  constexpr std::array kNames{"Float", "Double", "Half", "BFloat16", "Char", "Byte", "Short", "Int", "Long", "Bool"};
  return string("at::k") + kNames[static_cast<int>(dtype)];
}
string text(Format format) {
  return format == Format::Contiguous ? "at::MemoryFormat::Contiguous" : "at::MemoryFormat::ChannelsLast";
}
string text(const Number& number) {
  return std::visit([](auto value) { return text(value); }, number.value);
}

template <class Items, class Show>
string join(const Items& items, const Show& show) {
  string all;
  for (const auto& item : items) all += (all.empty() ? "" : ", ") + show(item);
  return all;
}

template <class T>
string text(const std::vector<T>& items) {
  return "{" + join(items, [](const T& item) { return text(item); }) + "}";
}

string list(const Arguments& arguments) {
  return join(arguments, [](const Argument& argument) {
    return std::visit([](const auto& value) { return text(value); }, argument);
  });
}

string call_text(const Statement& statement) {
  static const std::set<string> methods{"view", "expand",    "repeat",   "contiguous", "to",
                                        "mT",   "new_zeros", "new_ones", "new_full"};
  const string op = statement.op.substr(0, statement.op.find('.'));
  const Arguments& arguments = statement.arguments;
  if (statement.out) return "at::" + op + "_out(" + text(*statement.out) + ", " + list(arguments) + ")";
  if (!op.ends_with('_') && !methods.contains(op)) return "at::" + op + "(" + list(arguments) + ")";
  return text(statement.subject()) + "." + op + "(" + list({arguments.begin() + 1, arguments.end()}) + ")";
}

string expression(const Statement& statement) {
  if (statement.action == Action::Call) return call_text(statement);
  if (statement.action == Action::Break) return "wick::graph_break()";
  if (statement.action == Action::Throw) return "throw std::range_error(\"\")";
  const string x = text(statement.subject());
  switch (statement.action) {
    case Action::Item: return "at::full({}, " + x + ".item(), " + x + ".dtype())";
    case Action::RawCopy: return "raw_copy(" + x + ")";
    case Action::Borrow: return "borrowed_copy(" + x + ", p" + name(statement.first_result) + ")";
    case Action::TakePointer: return "p" + x + " = " + x + ".data_ptr()";
    case Action::TakeOldPointer: return "p" + x + " = const_cast<void*>(" + x + ".const_data_ptr())";
    default: return "write_one(p" + x + ", " + text(statement.subject().dtype) + ")";
  }
}

void print_statement(std::ostream& out, const Statement& statement) {
  string code = expression(statement);
  if (statement.is_untraced) code = "wick::eager([&] { return " + code + "; })";
  std::vector<Id> results(statement.result_count);
  std::iota(results.begin(), results.end(), statement.first_result);
  if (results.size() == 1) code = "auto " + name(results[0]) + " = " + code;
  if (results.size() > 1) code = "auto [" + join(results, name) + "] = " + code;
  out << "    " << (statement.is_caught ? "try { " + code + "; } catch (const c10::Error&) {}" : code + ";");
  for (const Id id : statement.releases) out << ' ' << name(id) << ".reset();";
  out << '\n';
}

string storage_text(const Input& input) {
  if (input.storage != input.value.id) return name(input.storage);
  const string dtype = text(input.value.dtype);
  if (input.storage_size() > kMostElements) return "at::randn({" + text(input.storage_size()) + "}).to(" + dtype + ")";
  const string elements =
      is_real(input.value.dtype) ? "double>" + text(input.reals) : "int64_t>" + text(input.integers);
  return "at::tensor(std::vector<" + elements + ").to(" + dtype + ")";
}

void print_call(std::ostream& out, const Script& script) {
  out << "{\n";
  for (const Input& input : script.inputs) {
    out << "  auto " << text(input.value) << " = " << storage_text(input) << ".as_strided("
        << list({input.value.sizes, input.strides, input.offset}) << ")"
        << (input.requires_grad ? ".requires_grad_();" : ";") << (input.is_inference ? "  // inference" : "");
    out << (input.is_borrowed ? "  // from_blob" : "") << (input.is_result ? "  // cloned by a compiled call" : "");
    out << (input.weight != 0 ? "  // weight " + std::to_string(input.weight % 1000) : "") << '\n';
  }
  out << "  fast.run([&](auto&...) {\n";
  for (const Statement& statement : script.statements) print_statement(out, statement);
  out << "    return std::vector<at::Tensor>{" << join(script.results, name) << "};\n  }";
  for (const Input& input : script.inputs) out << (input.weight == 0 ? ", " + text(input.value) : "");
  out << ");\n}\n";
}

}  // namespace

void print(std::ostream& out, const Program& program, const std::vector<Script>& scripts) {
  if (program.mode == Mode::Inference) out << "c10::InferenceMode mode;\n";
  if (program.mode == Mode::NoGrad) out << "at::NoGradGuard mode;\n";
  if (program.is_large) out << "at::set_num_threads(3);\n";
  std::vector<string> options;
  if (program.is_always_dynamic) options.emplace_back(".dynamic = wick::Dynamic::Always");
  if (program.freezes_weights) options.emplace_back(".freeze_weights = true");
  if (program.is_model) options.emplace_back(".weights = weights");
  out << "auto fast = wick::compile([] {}, {" << join(options, std::identity{}) << "});\n";
  for (const Script& script : scripts) print_call(out, script);
}

}  // namespace wick::fuzz
