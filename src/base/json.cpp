#include "base/json.h"

#include <fmt/format.h>

#include <vector>

#include "base/encoding.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace {

/// Builds the value as the library's own parser would, but keeps to our limits, and keeps the sign of "-0",
/// which printf writes for a negative zero.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(Json& root) : next_(&root) {}

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  /// Only text with a minus sign comes here.
  bool number_integer(int64_t value) override { return value == 0 ? put(-0.0) : put(value); }
  bool number_unsigned(uint64_t value) override { return put(value); }
  bool number_float(double value, const std::string& text) override {
    // An integer beyond 64 bits stays text, or two different ones could round to the same double.
    return text.find_first_of(".eE") == std::string::npos ? put(text) : put(value);
  }
  bool string(std::string& value) override { return put(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    const auto [member, is_new] = open_.back()->emplace(name, nullptr);
    if (!is_new) throw Error(fmt::format("an object has the key {} twice", json_string(name)));
    next_ = &*member;
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    // The message reads "[json.exception.parse_error.101] parse error at line …".
    const std::string_view message = error.what();
    throw Error("not valid JSON: " + one_line(message.substr(message.find(' ') + 1, 200)));
  }

 private:
  bool put(Json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (open_.size() == kDeepestJson)
      throw Error(fmt::format("JSON nested deeper than {} levels", kDeepestJson));
    put(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;
  std::vector<Json*> open_;
};

}  // namespace

Json parse_json(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  if (trim(text).empty()) throw Error("the file is empty");
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    throw Error(fmt::format("not valid JSON: byte {} is NUL", at));  // The library would stop there.
  }
  Json root;
  Builder builder(root);
  Json::sax_parse(text, &builder);
  return root;
}

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace twinproof::base
