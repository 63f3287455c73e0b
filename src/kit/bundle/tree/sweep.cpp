#include "kit/bundle/tree/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "graph/fields.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace {

using base::Json;

constexpr std::string_view kOpening = "${case.";

const Json* descend(const Json& from, std::string_view path) {
  const size_t dot = path.find('.');
  const auto member = from.find(path.substr(0, dot));
  if (member == from.end()) return nullptr;
  return dot == std::string_view::npos ? &*member : descend(*member, path.substr(dot + 1));
}

std::optional<int64_t> uid_of(const Json& object) {
  const auto uid = object.find("uid");
  return uid != object.end() && uid->is_number_integer() ? std::optional(uid->get<int64_t>()) : std::nullopt;
}

/// Returns null if the graph has no such tensor.
Json* find_tensor(Json& graph, int64_t uid) {
  const auto tensors = graph.find("tensors");
  if (tensors == graph.end() || !tensors->is_array()) return nullptr;
  const auto found = std::ranges::find(*tensors, uid, uid_of);
  return found == tensors->end() ? nullptr : &*found;
}

void apply_patch(const graph::Fields& fields, const Json& patch, Json& graph) {
  Json* tensor = find_tensor(graph, fields.whole("uid"));
  if (tensor == nullptr) fields.fail("uid", fmt::format("names the unknown uid {}", fields.whole("uid")));
  if (fields.has("set") && !fields.object("set").keys().empty()) tensor->update(patch["set"]);
  if (!fields.has("remove")) return;
  const Json& keys = patch["remove"];
  if (!keys.is_array() || !std::ranges::all_of(keys, &Json::is_string))
    fields.fail("remove", "must be a list of keys");
  for (const Json& key : keys) tensor->erase(key.get<std::string>());
}

class Expansion {
 public:
  Expansion(Json graph_template, const Json& entry) : graph(std::move(graph_template)) {
    const graph::Fields fields(entry, "");
    if (fields.has("values")) index_values(fields.object("values"), entry["values"]);
    fill(graph, std::nullopt);
    for (const auto& [uid, values] : tensors_) {
      if (find_tensor(graph, uid) == nullptr)
        throw Error(fmt::format("values.tensors names the uid {}, which the template lacks", uid));
    }
    if (!fields.has("tensor_patches")) return;
    size_t i = 0;
    for (const graph::Fields& patch : fields.objects("tensor_patches"))
      apply_patch(patch, entry["tensor_patches"][i++], graph);
  }

  std::vector<std::string> unused() const {
    std::vector<std::string> places;
    if (values_ != nullptr) add_unused(*values_, "values", "tensors", places);
    for (const auto& [uid, values] : tensors_)
      add_unused(*values, fmt::format("values.tensors[{}]", values - &values_->at("tensors").front()), "uid",
                 places);
    return places;
  }

  Json graph;

 private:
  void index_values(const graph::Fields& fields, const Json& values) {
    values_ = &values;
    if (!fields.has("tensors")) return;
    for (const graph::Fields& tensor : fields.objects("tensors")) {
      const int64_t uid = tensor.whole("uid");
      if (!tensors_.try_emplace(uid, &values["tensors"][tensors_.size()]).second)
        tensor.fail("uid", fmt::format("repeats uid {}", uid));
    }
  }

  /// `uid` is that of the nearest object around `value` that has one.
  void fill(Json& value, std::optional<int64_t> uid) {
    if (value.is_structured()) {
      if (const auto own = uid_of(value)) uid = own;
      for (Json& member : value) fill(member, uid);
    } else if (const auto* text = value.get_ptr<const std::string*>();
               text != nullptr && text->starts_with(kOpening) && text->find('}') == text->size() - 1) {
      const Json& found =
          look_up(std::string_view(*text).substr(kOpening.size(), text->size() - kOpening.size() - 1), uid);
      used_.push_back(&found);
      value = found;
    }
  }

  const Json& look_up(std::string_view path, std::optional<int64_t> uid) const {
    const Json* found = uid && tensors_.contains(*uid) ? descend(*tensors_.at(*uid), path) : nullptr;
    if (found == nullptr && uid && (path == "dims" || path == "strides" || path == "data_type"))
      throw Error(fmt::format("values.tensors gives no {} for uid {}", path, *uid));
    if (found == nullptr && values_ != nullptr) found = descend(*values_, path);
    if (found == nullptr) throw Error(fmt::format("values has no {}, which the template asks for", path));
    return *found;
  }

  void add_unused(const Json& object, const std::string& place, std::string_view except,
                  std::vector<std::string>& places) const {
    for (const auto& [key, value] : object.items()) {
      if (key == except || std::ranges::count(used_, &value) > 0) continue;
      if (value.is_object()) {
        add_unused(value, place + "." + key, "", places);
      } else {
        places.push_back(place + "." + key);
      }
    }
  }

  const Json* values_ = nullptr;
  std::map<int64_t, const Json*> tensors_;
  std::vector<const Json*> used_;
};

}  // namespace

Json expand_case(const Json& graph_template, const Json& entry) {
  return Expansion(graph_template, entry).graph;
}

std::vector<std::string> unused_values(const Json& graph_template, const Json& entry) {
  return Expansion(graph_template, entry).unused();
}

}  // namespace twinproof::bundle
