#include "kit/run/slurm/resources.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/process.h"
#include "base/text.h"

namespace twinproof::run {
namespace {

bool asks_for_gpus(const std::string& option) {
  return option.starts_with("--gpus") ||
         (option.starts_with("--tres-per-task=") && option.find("gpu") != std::string::npos);
}

}  // namespace

Resources Resources::from_environment() {
  Resources request;
  for (const auto& [name, option] : {std::pair{"SBATCH_GRES", "--gres="},
                                     {"SBATCH_CONSTRAINT", "--constraint="},
                                     {"SBATCH_GPUS", "--gpus="},
                                     {"SBATCH_GPUS_PER_NODE", "--gpus-per-node="},
                                     {"SBATCH_GPUS_PER_SOCKET", "--gpus-per-socket="},
                                     {"SBATCH_GPUS_PER_TASK", "--gpus-per-task="},
                                     {"SBATCH_TRES_PER_TASK", "--tres-per-task="}}) {
    if (const std::string value = base::environment(name).value_or(""); !value.empty())
      request.add({option + value});
  }
  return request;
}

void Resources::add(const Words& more) {
  for (const std::string& option : more) {
    const std::string name = option.substr(0, option.find('='));
    // sbatch takes any start of an option's name that is not ambiguous.
    const bool is_constraint =
        name.starts_with("--cons") && std::string_view("--constraint").starts_with(name);
    if (name == option || (name != "--gres" && !is_constraint)) {
      options.push_back(option);
      continue;
    }
    const std::string value = option.substr(name.size() + 1);
    (is_constraint ? constraint : gres) = value == "none" ? "" : value;
  }
}

bool Resources::has_gpu() const {
  // MPS and shards are parts of a card.
  return base::Pattern("(^|,)(gres[:/])?(gpu|mps|shard)([:,]|$)").search(gres) ||
         std::ranges::any_of(options, asks_for_gpus);
}

Words Resources::kind() const {
  Words words = {gres, constraint};
  std::ranges::copy_if(options, std::back_inserter(words), asks_for_gpus);
  return words;
}

}  // namespace twinproof::run
