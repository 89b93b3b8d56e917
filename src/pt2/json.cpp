#include "pt2/json.h"

#include <yyjson.h>

#include <cmath>

#include "pt2/errors.h"

namespace wick::detail {

JsonDocument::JsonDocument(std::string_view text, std::string_view name)
    : document_(nullptr, [](yyjson_doc* document) { yyjson_doc_free(document); }), name_(name) {
  yyjson_read_err error{};
  // It writes to its input only when a flag asks for that.
  document_.reset(
      yyjson_read_opts(const_cast<char*>(text.data()), text.size(), YYJSON_READ_ALLOW_INF_AND_NAN, nullptr, &error));
  if (error.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION) throw std::bad_alloc();
  if (document_ == nullptr)
    refuse_as_corrupt(in_quotes(name), " is not JSON (", error.msg, " at byte ", error.pos, ")");
}

Json JsonDocument::root() const { return {yyjson_doc_get_root(document_.get()), name_}; }

void Json::require(bool has_type, const char* type) const {
  if (!has_type) refuse_as_corrupt(in_quotes(key_), " is not ", type);
}

bool Json::is_text() const { return yyjson_is_str(value_); }
bool Json::is_array() const { return yyjson_is_arr(value_); }
bool Json::is_object() const { return yyjson_is_obj(value_); }
bool Json::is_integer() const {
  return yyjson_is_sint(value_) || (yyjson_is_uint(value_) && yyjson_get_uint(value_) <= INT64_MAX);
}

std::optional<Json> Json::find(std::string_view key) const {
  require(is_object(), "an object");
  yyjson_val* member = yyjson_obj_getn(value_, key.data(), key.size());
  return member == nullptr || yyjson_is_null(member) ? std::nullopt : std::optional(Json(member, key));
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = find(key);
  if (!member) refuse_as_corrupt(in_quotes(key_), " has no ", in_quotes(key));
  return *member;
}

std::vector<Json> Json::items() const {
  require(is_array(), "an array");
  std::vector<Json> all;
  all.reserve(yyjson_arr_size(value_));
  yyjson_arr_iter iterator = yyjson_arr_iter_with(value_);
  while (yyjson_val* item = yyjson_arr_iter_next(&iterator)) all.emplace_back(item, key_);
  return all;
}

std::vector<Json::Member> Json::members() const {
  require(is_object(), "an object");
  std::vector<Member> all;
  all.reserve(yyjson_obj_size(value_));
  yyjson_obj_iter iterator = yyjson_obj_iter_with(value_);
  while (yyjson_val* key = yyjson_obj_iter_next(&iterator)) {
    const std::string_view name(yyjson_get_str(key), yyjson_get_len(key));
    all.push_back({name, Json(yyjson_obj_iter_get_val(key), name)});
  }
  return all;
}

Json::Member Json::choice() const {
  require(is_object() && yyjson_obj_size(value_) == 1, "an object with one member");
  return members()[0];
}

std::string_view Json::text() const {
  require(is_text(), "a string");
  return {yyjson_get_str(value_), yyjson_get_len(value_)};
}

int64_t Json::integer() const {
  require(is_integer(), "an integer of 64 bits");
  return yyjson_get_sint(value_);
}

double Json::real() const {
  if (is_text() && (text() == "Infinity" || text() == "-Infinity")) return text()[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  if (is_text() && text() == "NaN") return std::nan("");
  require(yyjson_is_num(value_), "a number");
  return yyjson_get_num(value_);
}

bool Json::flag() const {
  require(yyjson_is_bool(value_), "a boolean");
  return yyjson_get_bool(value_);
}

}  // namespace wick::detail
