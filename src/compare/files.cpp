#include "compare/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "compare/json_result.h"
#include "host/error.h"

namespace twinproof::compare {
namespace fs = std::filesystem;
namespace {

Comparison compare_bytes(const fs::path& expected, const fs::path& actual) {
  Comparison result{.compared = fs::file_size(expected)};
  if (fs::file_size(actual) != result.compared)
    return {.faults = {fmt::format("{} bytes, not {}", fs::file_size(actual), result.compared)}};
  if (result.compared == 0) return {.faults = {"there is nothing to compare: both files are empty"}};
  std::ifstream e(expected, std::ios::binary);
  std::ifstream a(actual, std::ios::binary);
  KeyDifference difference{.key = "bytes", .tolerance = "exact", .compared = result.compared};
  std::array<std::string, 2> blocks;
  for (uint64_t at = 0; at < result.compared; at += blocks[0].size()) {
    for (std::string& block : blocks) block.resize(std::min<uint64_t>(result.compared - at, 1 << 20));
    if (!e.read(blocks[0].data(), std::ssize(blocks[0])) ||
        !a.read(blocks[1].data(), std::ssize(blocks[1]))) {
      throw Error(fmt::format("could not read {}", (e ? actual : expected).string()));
    }
    if (blocks[0] == blocks[1]) continue;
    for (size_t i = 0; i < blocks[0].size(); ++i) {
      if (blocks[0][i] == blocks[1][i] || difference.rejected++ > 0) continue;
      const auto byte = [&](size_t side) {
        return fmt::format("0x{:02x}", static_cast<unsigned char>(blocks[side][i]));
      };
      difference.first = difference.worst = {fmt::format("byte {}", at + i), byte(0), byte(1)};
    }
  }
  if (difference.rejected > 0) result.differences.push_back(difference);
  return result;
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

Comparison compare_files(const fs::path& expected, const fs::path& actual, Format format,
                         const Rules& rules) {
  if (format == Format::kBytes) return compare_bytes(expected, actual);
  return compare_json(read_json_result(expected), read_json_result(actual), rules);
}

std::optional<std::string> lacks(const fs::path& file, const std::string& pointer,
                                 const std::string& wanted) {
  const Json root = read_json_result(file);
  const Json* found = find(root, pointer);
  const Json value = host::parse_json(wanted);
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

}  // namespace twinproof::compare
