// This reads vmaf's XML log. Anything unknown in it is an error: left out, it would agree with everything.
#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>

#include "base/text.h"
#include "kit/compare/read/tree.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

Error unknown_node(const pugi::xml_node& node) {
  const std::string what = node.type() == pugi::node_element ? fmt::format("<{}>", node.name()) : "text";
  return Error(
      base::one_line(fmt::format("this is no vmaf log, the only XML that can be read: it has {} at byte {}",
                                 what, node.offset_debug())));
}

Json attributes_of(const pugi::xml_node& node, std::string_view name) {
  if (node.name() != name) throw unknown_node(node);
  if (!node.first_child().empty()) throw unknown_node(node.first_child());
  Json values = Json::object();
  for (const pugi::xml_attribute& attribute : node.attributes()) {
    if (values.contains(attribute.name()))
      throw Error(fmt::format("the <{}> at byte {} has {} twice", name, node.offset_debug(),
                              base::one_line(attribute.name())));
    values[attribute.name()] = number_in(base::trim(attribute.value())).value_or(Json(attribute.value()));
  }
  return values;
}

Json frames_of(const pugi::xml_node& list) {
  Json frames = Json::array();
  for (const pugi::xml_node& node : list.children()) {
    Json metrics = attributes_of(node, "frame");
    Json number = metrics["frameNum"];
    metrics.erase("frameNum");
    frames.push_back({{"frameNum", std::move(number)}, {"metrics", std::move(metrics)}});
  }
  return frames;
}

Json pooled_of(const pugi::xml_node& list) {
  Json pooled = Json::object();
  for (const pugi::xml_node& node : list.children()) {
    const std::string name = node.attribute("name").value();
    if (pooled.contains(name)) throw Error(fmt::format("{} is pooled twice", base::one_line(name)));
    (pooled[name] = attributes_of(node, "metric")).erase("name");
  }
  return pooled;
}

}  // namespace

Json read_vmaf_xml(std::string_view text) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (!parsed) {
    const std::string_view before = text.substr(0, parsed.offset);
    throw Error(fmt::format(
        "not valid XML: line {}: {}{}", std::ranges::count(before, '\n') + 1, parsed.description(),
        text.find("</VMAF>") == std::string_view::npos ? "; is the file truncated?" : ""));
  }
  const pugi::xml_node root = document.first_child();
  if (root.name() != std::string_view("VMAF")) throw unknown_node(root);
  if (!root.next_sibling().empty()) throw unknown_node(root.next_sibling());
  Json log = Json::object();
  for (const pugi::xml_node& node : root.children()) {
    const std::string name = node.name();
    if (log.contains(name)) throw unknown_node(node);
    if (name == "fyi") continue;  // This holds only the speed.
    log[name] = name == "frames" ? frames_of(node)
                : name == "pooled_metrics"
                    ? pooled_of(node)
                    : attributes_of(node, name == "params" ? "params" : "aggregate_metrics");
  }
  if (!log.contains("frames")) throw Error("this is no vmaf log: it has no <frames>");
  // `is_vmaf_log` knows a log with no frame by this member.
  if (log["frames"].empty()) log.emplace("pooled_metrics", Json::object());
  return log;
}

}  // namespace twinproof::compare
