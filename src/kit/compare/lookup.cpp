#include "kit/compare/lookup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "kit/compare/read/tree.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace fs = std::filesystem;
namespace {

Json read_json_result(const fs::path& file) {
  const std::string text = base::read_file(file);
  try {
    return read_json(text);
  } catch (const Error& error) {
    throw Error(file.string() + ": " + error.what());
  }
}

const Json* find(const Json& root, const std::string& pointer) {
  try {
    return &root.at(Json::json_pointer(pointer));
  } catch (const Json::exception&) {
    return nullptr;
  }
}

bool holds(const Json& found, const Json& wanted) {
  if (wanted.is_primitive() || wanted.type() != found.type() || wanted.empty()) return found == wanted;
  for (auto item = wanted.begin(); item != wanted.end(); ++item) {
    const bool held =
        wanted.is_object()
            ? found.contains(item.key()) && holds(found[item.key()], *item)
            : std::ranges::any_of(found, [&](const Json& element) { return holds(element, *item); });
    if (!held) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> lacks(const fs::path& file, const std::string& pointer,
                                 const std::string& wanted) {
  const Json root = read_json_result(file);
  const Json* found = find(root, pointer);
  const Json value = base::parse_json(wanted);
  if (found == nullptr) return fmt::format("the output has no {}", pointer);
  if (holds(*found, value)) return std::nullopt;
  for (size_t i = 0; value.is_array() && found->is_array() && i < value.size(); ++i) {
    if (!holds(*found, Json::array({value[i]})))
      return fmt::format("{} lacks {}; it is {}", pointer, show(value[i]), show(*found));
  }
  return fmt::format("{} is {}, not {}", pointer, show(*found), show(value));
}

std::optional<int64_t> count_in(const fs::path& file, const std::string& pointer) {
  Json root;
  try {
    root = read_json_result(file);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (pointer.empty()) {
    // With --subsample the log has fewer frames than were read, and cannot tell how many.
    if (!is_vmaf_log(root)) return std::nullopt;
    const Json& frames = root["frames"];
    const bool every_frame = frames.empty() || (frames.back().contains("frameNum") &&
                                                frames.back()["frameNum"] == frames.size() - 1);
    return every_frame ? std::optional(std::ssize(frames)) : std::nullopt;
  }
  const Json* found = find(root, pointer);
  if (found != nullptr && found->is_array()) return std::ssize(*found);
  if (found != nullptr && found->is_number_integer()) return found->get<int64_t>();
  return std::nullopt;
}

double positive_number_in(const fs::path& file, const std::string& pointer) {
  const Json root = read_json_result(file);
  const Json* found = find(root, pointer);
  if (found == nullptr) throw Error(fmt::format("the output has no {}", pointer));
  const double number = found->is_number() ? found->get<double>() : 0;
  if (!std::isfinite(number) || number <= 0)
    throw Error(fmt::format("{} is {}, not a number above 0", pointer, show(*found)));
  return number;
}

}  // namespace twinproof::compare
