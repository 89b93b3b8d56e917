#include "protocol.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <bit>

#include "json_body.h"
#include "request_limits.h"

namespace server {
namespace {

// Its reals are floats, which print with half the digits of a double.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, float>;

std::string text_of(const Json& input, const std::string& name) {
  if (input.is_string() && !input.get_ref<const std::string&>().empty()) return input.get<std::string>();
  if (input.is_string()) throw BadRequest(name + " is an empty string.", "input");
  const bool may_be_tokens = input.is_number() || input.is_array();
  throw BadRequest(absl::StrCat(name, " must be a string, not ", input.type_name(), ".",
                                may_be_tokens ? " Send text: this model's token ids are not OpenAI's." : ""),
                   "input");
}

std::vector<std::string> texts_of(const Json& input) {
  if (input.is_null()) throw BadRequest("input is missing. It must be a string or an array of strings.", "input");
  if (!input.is_array()) return {text_of(input, "input")};
  std::vector<std::string> texts;
  for (const Json& item : input) texts.push_back(text_of(item, absl::StrCat("input[", texts.size(), "]")));
  if (texts.empty() || texts.size() > kMostInputs) {
    throw BadRequest(absl::StrCat("input has ", texts.size(), " texts. It must have 1 to ", kMostInputs, "."), "input");
  }
  return texts;
}

Encoding encoding_of(const Json& format) {
  if (format.is_null() || format == "float") return Encoding::Float;
  if (format == "base64") return Encoding::Base64;
  throw BadRequest(R"(encoding_format must be "float" or "base64".)", "encoding_format");
}

Json encoded(const std::vector<float>& embedding, Encoding encoding) {
  static_assert(std::endian::native == std::endian::little);
  if (encoding == Encoding::Float) return embedding;
  return absl::Base64Escape({reinterpret_cast<const char*>(embedding.data()), embedding.size() * sizeof(float)});
}

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

EmbeddingRequest parse_request(std::string_view body, int64_t dimensions) {
  Json json = parse_body<Json>(
      body, {.nesting = kMostNesting,
             .values = kMostJsonValues,
             .objects = kMostJsonValues,
             .example = R"({"input": "some text"})",
             .advice = absl::StrCat(" A request may have at most ", kMostInputs, " inputs, each a string.")});
  if (const Json& model = json["model"]; !model.is_null() && !model.is_string()) {
    throw BadRequest("model must be a string.", "model");
  }
  if (const Json& wanted = json["dimensions"]; !wanted.is_null() && wanted != dimensions) {
    throw BadRequest(absl::StrCat("dimensions must be the number ", dimensions, " for this model, or left out."),
                     "dimensions");
  }
  return {.texts = texts_of(json["input"]), .encoding = encoding_of(json["encoding_format"])};
}

std::string embeddings_json(std::span<const std::vector<float>> embeddings, Encoding encoding, std::string_view model,
                            size_t tokens) {
  Json answer{{"object", "list"}, {"model", model}, {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}}};
  Json& data = answer["data"];
  for (const std::vector<float>& embedding : embeddings) {
    data.push_back({{"object", "embedding"}, {"index", data.size()}, {"embedding", encoded(embedding, encoding)}});
  }
  return dump(answer);
}

std::string error_json(int status, std::string_view message, const char* field) {
  return dump({{"error",
                {{"message", message},
                 {"type", status < 500 ? "invalid_request_error" : "server_error"},
                 {"param", field != nullptr ? Json(field) : Json()},
                 {"code", nullptr}}}});
}

}  // namespace server
