#pragma once

#include <absl/strings/str_cat.h>
#include <common/utf8.h>

#include <nlohmann/json.hpp>

#include "protocol.h"

namespace server {

struct BodyRules {
  int nesting;
  size_t values;
  size_t objects;  ///< The parser looks through all of an object's parent when the object ends.
  std::string_view example;
  std::string advice{};  ///< For one with too many values.
};

inline std::string why_unreadable(std::string_view body, std::string_view cause, const BodyRules& rules) {
  if (body.empty()) return absl::StrCat("The body is empty. Send JSON such as ", rules.example, ".");
  if (!common::decode_utf8(body)) return "The body is not valid UTF-8.";
  if (body.find('\0') != std::string_view::npos) return "The body has zero bytes, as UTF-16 does. Send UTF-8.";
  // Without the library's prefix, and its quotation of the body.
  constexpr size_t kMostBytes = 240;
  cause.remove_prefix(cause.find(' ') + 1);
  return absl::StrCat("The body is not valid JSON: ", cause.substr(0, std::min(cause.find("; last read"), kMostBytes)));
}

/// Gives an object, or throws BadRequest. It stops at the first excess, so that a small body cannot make a large tree.
template <class Json>
Json parse_body(std::string_view body, const BodyRules& rules) {
  using Event = Json::parse_event_t;
  size_t values = 0;
  size_t objects = 0;
  const auto check = [&](int depth, Event event, const Json& /*parsed*/) {
    const bool opens = event == Event::object_start || event == Event::array_start;
    if (opens && depth >= rules.nesting)
      throw BadRequest(absl::StrCat("The JSON is nested more than ", rules.nesting, " levels deep."));
    if ((opens || event == Event::value) && ++values > rules.values)
      throw BadRequest(absl::StrCat("The JSON has more than ", rules.values, " values.", rules.advice));
    if (event == Event::object_start && ++objects > rules.objects)
      throw BadRequest(absl::StrCat("The JSON has more than ", rules.objects, " objects."));
    return true;
  };
  try {
    Json json = Json::parse(body, check);
    if (!json.is_object())
      throw BadRequest(absl::StrCat("The body must be a JSON object, not ", json.type_name(), "."));
    return json;
  } catch (const typename Json::exception& error) {
    throw BadRequest(why_unreadable(body, error.what(), rules));
  }
}

}  // namespace server
