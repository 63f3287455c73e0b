#include "kernels/video/engine/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

std::string about_metric(std::string_view name, std::string_view problem) {
  return fmt::format("problem loading feature extractor: {}: {}", name, problem);
}

const MetricInfo& find_metric(MetricTable table, std::string_view name) {
  std::vector<std::string> names;
  for (const MetricInfo& info : table) {
    if (info.name == name) return info;
    names.emplace_back(info.name);
  }
  throw Error("there is no such metric; " + base::suggest(name, names));
}

}  // namespace

void MetricRequests::add(const MetricRequest& request) {
  for (MetricRequest& earlier : list_) {
    if (earlier.info == request.info && earlier.options.suffix() == request.options.suffix()) {
      earlier.options.merge(request.options);
      return;
    }
  }
  list_.push_back(request);
}

void MetricRequests::add(std::string_view feature) {
  const std::string_view name = feature.substr(0, feature.find('='));
  try {
    const MetricInfo& info = find_metric(table_, name);
    MetricRequest request{&info, {info.name, info.options}};
    for (const std::string& item : split_items(feature.substr(std::min(name.size() + 1, feature.size())))) {
      const size_t equals = item.find('=');
      if (equals == std::string::npos) throw Error(fmt::format("'{0}' has no value; write {0}=VALUE", item));
      request.options.set(item.substr(0, equals), item.substr(equals + 1));
    }
    add(request);
  } catch (const Error& error) {
    throw Error(about_metric(name, error.what()));
  }
}

Job::Job(const MetricRequests& requests, const Format& format, int64_t stride)
    : format_(format), stride_(stride) {
  for (const auto& [info, options] : requests.list()) {
    try {
      std::unique_ptr<Metric> metric = info->configure(options, format);
      const Needs needs = metric->needs();
      const size_t named = metric->sum_names().size();
      const size_t count = named + metric->map_words();
      tasks_.push_back({info->name, options.suffix(), std::move(metric), needs, sum_count(), count, named});
    } catch (const Unsupported& refusal) {
      throw Unsupported(about_metric(info->name, refusal.what()));
    } catch (const Error& error) {
      throw Error(about_metric(info->name, error.what()));
    }
  }
}

std::vector<std::string> Job::sum_names() const {
  std::vector<std::string> names;
  for (const Task& task : tasks_) {
    for (const std::string& name : task.metric->sum_names())
      names.push_back(fmt::format("{}{}.{}", task.name, task.suffix, name));
  }
  return names;
}

int Job::history() const {
  int longest = 0;
  for (const Task& task : tasks_) longest = std::max(longest, task.needs.history);
  return longest;
}

std::array<PlaneSet, 2> Job::planes(int64_t frame) const {
  std::array<PlaneSet, 2> planes;
  for (const Task& task : tasks_) {
    if (!scores(task, frame)) continue;
    planes[0] |= task.needs.reference;
    planes[1] |= task.needs.distorted;
  }
  return planes;
}

}  // namespace twinproof::video
