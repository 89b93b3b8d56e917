#include "reference/operator_table.h"

#include <ATen/ops/_convert_weight_to_int4pack_for_cpu.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <ATen/ops/upsample_linear1d.h>
#include <absl/base/no_destructor.h>

#include <cmath>
#include <numeric>

#include "ops/table.h"
#include "reference/plain_tensors.h"
#include "reference/scalar_kernels.h"

namespace wick::detail {
namespace {

constexpr std::string_view kAten = "aten::";

/// Rounded twice, the middle position is exactly 0, and its neighbour's weight of 0 makes a NaN of the infinity.
bool resizing_fuses() {
  const PlainMode plain;
  const at::Tensor one = at::full({1, 1, 1}, INFINITY, at::kFloat);
  return !std::isnan(at::upsample_linear1d(one, 7, false).const_data_ptr<float>()[3]);
}

/// Of 64 columns, the first has the nibble 1, and those where half a block could end have 2 and 4.
int64_t nibble_block() {
  const PlainMode plain;
  const at::Tensor nibbles = at::full({64, 2}, 0, at::kInt);
  for (const int64_t column : {0, 16, 32}) nibbles[column].fill_(std::max<int64_t>(1, column / 8));
  const uint8_t first = *at::_convert_weight_to_int4pack_for_cpu(nibbles, 2).const_data_ptr<uint8_t>();
  return first % 16 == 1 ? first - 1 : 0;
}

ops::SortTies sort_ties() {
  const PlainMode plain;
  std::array<int64_t, 70> order{};
  const at::Tensor eager = std::get<1>(at::arange(std::ssize(order), at::kFloat).fmod(3).sort());
  const auto is_as = [&](const auto& sort) {
    std::iota(order.begin(), order.end(), 0);
    sort([](int64_t a, int64_t b) { return a % 3 < b % 3; });
    return std::equal(order.begin(), order.end(), eager.const_data_ptr<int64_t>());
  };
  if (is_as([&](const auto& less) { std::ranges::stable_sort(order, less); })) return ops::SortTies::Stable;
  return is_as([&](const auto& less) { std::sort(order.data(), order.data() + order.size(), less); })
             ? ops::SortTies::Standard
             : ops::SortTies::Unknown;
}

bool is_flag(const c10::Argument& argument) {
  c10::TypePtr type = argument.real_type();
  if (type->kind() == c10::TypeKind::OptionalType) type = type->containedType(0);
  return type->kind() == c10::TypeKind::ScalarTypeType || type->kind() == c10::TypeKind::LayoutType ||
         type->kind() == c10::TypeKind::MemoryFormatType || argument.name().starts_with("dim");
}

bool has_same_arguments(const c10::FunctionSchema& variant, const c10::FunctionSchema& base, size_t extra) {
  const auto same_type = [](const c10::Argument& a, const c10::Argument& b) { return *a.type() == *b.type(); };
  return variant.arguments().size() == base.arguments().size() + extra && variant.returns().size() == 1 &&
         std::equal(base.arguments().begin(), base.arguments().end(), variant.arguments().begin(), same_type);
}

}  // namespace

c10::OperatorHandle aten_handle(const std::string& name) {
  const size_t dot = name.find('.');
  const std::string space(name.find("::") == std::string::npos ? kAten : "");
  return c10::Dispatcher::singleton().findSchemaOrThrow((space + name.substr(0, dot)).c_str(),
                                                        dot == std::string::npos ? "" : name.c_str() + dot + 1);
}

std::vector<c10::OperatorHandle> all_aten_handles() {
  std::vector<c10::OperatorHandle> all;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (const auto op = name.name.starts_with(kAten) ? c10::Dispatcher::singleton().findSchema(name) : std::nullopt)
      all.push_back(*op);
  }
  return all;
}

const OperatorTable& OperatorTable::get() {
  static const absl::NoDestructor<OperatorTable> table;
  return *table;
}

OperatorTable::OperatorTable() {
  const ops::Table rules = ops::make_table({.resizing_fuses = resizing_fuses(),
                                            .nibble_block = nibble_block(),
                                            .sort_ties = sort_ties(),
                                            .scalar_kernels = scalar_kernels()});
  transparent = rules.transparent;
  for (const ops::Operator& rule : rules.operators) bind(rule, aten_handle(rule.name));
  std::vector<c10::OperatorHandle> writing = all_aten_handles();
  std::erase_if(writing, [](const c10::OperatorHandle& op) { return !op.schema().is_mutable(); });
  for (const ops::Operator& rule : rules.operators) {
    if (rule.is_pointwise && rule.effect == ops::Effect::Create) bind_writing_forms(rule, writing);
  }
}

const AtenOperator* OperatorTable::find(std::string_view name) const {
  const auto found = std::ranges::find(operators, name, &AtenOperator::name);
  return found == operators.end() ? nullptr : &*found;
}

void OperatorTable::bind(const ops::Operator& rule, const c10::OperatorHandle& handle) {
  std::string name = c10::toString(handle.operator_name());
  name.erase(0, name.find("::") + 2);
  if (find(name) != nullptr) return;
  AtenOperator& op = operators.emplace_back(rule, handle);
  op.name = std::move(name);
  op.ignores_elements = op.short_name().ends_with("_like") || op.name.starts_with("new_");
  op.number = static_cast<int32_t>(operators.size());
  for (const c10::Argument& argument : handle.schema().arguments()) {
    op.flags[op.argument_names.size()] = is_flag(argument);
    op.argument_names.push_back(argument.name());
  }
}

void OperatorTable::bind_writing_forms(const ops::Operator& rule, const std::vector<c10::OperatorHandle>& all) {
  const c10::FunctionSchema& base = aten_handle(rule.name).schema();
  const std::string in_place = base.name() + "_";
  ops::Operator writing = rule;
  writing.effect = ops::Effect::Write;
  for (const c10::OperatorHandle& op : all) {
    const c10::FunctionSchema& schema = op.schema();
    const bool is_out = schema.name() == base.name() && schema.arguments().back().is_out();
    writing.target = is_out ? static_cast<int>(base.arguments().size()) : 0;
    if ((is_out || schema.name() == in_place) && has_same_arguments(schema, base, is_out ? 1 : 0)) bind(writing, op);
  }
}

}  // namespace wick::detail
