#include "graph/fields.h"

#include "base/json.h"
#include "twinproof/error.h"

namespace twinproof::graph {
namespace {

bool is_int64(const base::Json& value) {
  return value.is_number_integer() && (!value.is_number_unsigned() || value.get<uint64_t>() <= INT64_MAX);
}

}  // namespace

Fields::Fields(const base::Json& object, std::string place) : object_(&object), place_(std::move(place)) {
  if (!object.is_object()) throw Error((place_.empty() ? "the graph" : place_) + " must be an object");
}

std::string Fields::place_of(const std::string& key) const {
  return place_.empty() ? key : place_ + "." + key;
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> keys;
  for (auto entry = object_->begin(); entry != object_->end(); ++entry) keys.push_back(entry.key());
  return keys;
}

void Fields::fail(const std::string& key, const std::string& problem) const {
  throw Error(place_of(key) + " " + problem);
}

bool Fields::has(const std::string& key) const {
  const auto found = object_->find(key);
  return found != object_->end() && !found->is_null();
}

bool Fields::has_list(const std::string& key) const { return has(key) && object_->at(key).is_array(); }

bool Fields::is_set(const std::string& key) const {
  return has(key) && object_->at(key) != false && object_->at(key) != 0;
}

const base::Json& Fields::required(const std::string& key) const {
  if (!has(key)) fail(key, "is missing");
  return object_->at(key);
}

bool Fields::flag(const std::string& key) const {
  if (!has(key)) return false;
  if (!required(key).is_boolean()) fail(key, "must be true or false");
  return required(key).get<bool>();
}

int64_t Fields::whole(const std::string& key, std::optional<int64_t> fallback) const {
  if (fallback && !has(key)) return *fallback;
  if (!is_int64(required(key))) fail(key, "must be a whole number that fits 64 bits");
  return required(key).get<int64_t>();
}

double Fields::number(const std::string& key, std::optional<double> fallback) const {
  if (fallback && !has(key)) return *fallback;
  if (!required(key).is_number()) fail(key, "must be a number");
  return required(key).get<double>();
}

std::string Fields::text(const std::string& key, const char* fallback) const {
  if (fallback != nullptr && !has(key)) return fallback;
  if (!required(key).is_string()) fail(key, "must be a string");
  return required(key).get<std::string>();
}

Dims Fields::wholes(const std::string& key) const {
  const base::Json& list = required(key);
  if (!list.is_array() || !std::ranges::all_of(list, is_int64))
    fail(key, "must be a list of whole numbers that fit 64 bits");
  return list.get<Dims>();
}

std::vector<std::string> Fields::texts(const std::string& key) const {
  const base::Json& list = required(key);
  if (!list.is_array() || !std::ranges::all_of(list, &base::Json::is_string))
    fail(key, "must be a list of texts");
  return list.get<std::vector<std::string>>();
}

Fields Fields::object(const std::string& key) const { return {required(key), place_of(key)}; }

std::vector<Fields> Fields::objects(const std::string& key) const {
  if (!required(key).is_array()) fail(key, "must be a list");
  std::vector<Fields> objects;
  for (const base::Json& item : required(key))
    objects.emplace_back(item, place_of(key) + "[" + std::to_string(objects.size()) + "]");
  return objects;
}

}  // namespace twinproof::graph
