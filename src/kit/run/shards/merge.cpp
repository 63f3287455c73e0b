#include "kit/run/shards/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "kit/report/entry_folder.h"
#include "kit/report/formats.h"
#include "kit/report/result_folder.h"
#include "kit/run/shards/tested_files.h"
#include "twinproof/error.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

/// An entry's folder is replaced when it is copied, so a damaged name must not reach anything else.
bool is_entry_folder(const fs::path& name) {
  return name.is_relative() && name.has_parent_path() && std::ranges::none_of(name, [](const fs::path& step) {
           return step.empty() || step == "." || step == "..";
         });
}

}  // namespace

void absorb(report::RunResult& whole, const report::RunResult& part) {
  report::HostRecord machine = part.host;
  for (auto& [name, backend] : machine.backends) backend.code.clear();  // The whole run records it once.
  if (whole.machines.empty()) {
    whole.host.name = machine.name;
    whole.host.processor = machine.processor;
    whole.host.cores = machine.cores;
    whole.host.load = machine.load;
  }
  if (std::ranges::none_of(whole.machines, [&](const report::HostRecord& known) {
        return known.place() == machine.place() && known.backends == machine.backends;
      }))
    whole.machines.push_back(machine);
  for (const auto& [name, backend] : part.host.backends) {
    const auto [known, is_new] = whole.host.backends.try_emplace(name, backend);
    if (!known->second.absent.empty() && backend.absent.empty()) known->second = backend;
    known->second.code.insert(backend.code.begin(), backend.code.end());
  }
  for (const std::string& change : part.since_baseline) {
    if (std::ranges::count(whole.since_baseline, change) == 0) whole.since_baseline.push_back(change);
  }
}

Shards::Part Shards::read(const fs::path& folder) {
  const fs::path file = folder / report::kResultsFile;
  if (!fs::is_directory(folder)) throw Error(fmt::format("{} is not a folder", folder.string()));
  if (!fs::exists(file)) {
    throw Error(fmt::format("{} has no {}: it is no result folder, or its run has not ended", folder.string(),
                            report::kResultsFile));
  }
  try {
    report::RunResult run = report::parse_json(base::read_file(file));
    if (!run.shard) throw Error("it is not from a run with --shard");
    report::Shard shard = *run.shard;
    if (shard.index < 1 || shard.index > shard.count || shard.fingerprint.empty() ||
        shard.places.size() != run.entries.size() ||
        !std::ranges::all_of(run.entries, is_entry_folder, &report::EntryResult::folder))
      throw Error("it is damaged: its entries are not those of its shard");
    for (report::EntryResult& entry : run.entries) {
      if (entry.ran_in.empty())
        entry.ran_in = fmt::format("shard {}/{} on {}", shard.index, shard.count, run.host.place());
    }
    return {folder, std::move(run), std::move(shard)};
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

Shards::Shards(const std::vector<fs::path>& folders) {
  if (folders.empty()) throw Error("name the result folder of each shard");
  for (const fs::path& folder : folders) parts_.push_back(read(folder));
  check_alike();
  std::ranges::sort(parts_, {}, [](const Part& part) { return part.shard.index; });
  check_complete();
  check_one_build();
}

void Shards::check_alike() const {
  const auto checkout = [](const report::HostRecord& host) {
    return (host.commit.empty() ? "none" : host.commit) + (host.dirty ? " with uncommitted changes" : "");
  };
  const Part& first = parts_.front();
  for (const Part& part : parts_) {
    const auto compare = [&](const char* what, const auto& one, const auto& other, const char* advice = "") {
      if (one == other) return;
      throw Error(fmt::format("{} and {} are not shards of one run: their {} differ ({} and {}){}",
                              first.folder.string(), part.folder.string(), what, one, other, advice));
    };
    compare("versions of twinproof", first.run.host.twinproof, part.run.host.twinproof);
    compare("commits", checkout(first.run.host), checkout(part.run.host));
    compare("numbers of shards", first.shard.count, part.shard.count);
    compare("plans", first.shard.fingerprint, part.shard.fingerprint,
            "; give every shard the same ledger or bundles, and the same flags");
    compare("numbers of entries", first.shard.all_entries, part.shard.all_entries);
  }
}

void Shards::check_complete() const {
  const report::Shard& any = parts_.front().shard;
  size_t next = 1;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const size_t index = parts_[i].shard.index;
    if (i > 0 && index == parts_[i - 1].shard.index) {
      throw Error(fmt::format("{} and {} are both shard {}/{}; give each shard once",
                              parts_[i - 1].folder.string(), parts_[i].folder.string(), index, any.count));
    }
    if (index == next) ++next;
  }
  if (parts_.size() != any.count) {
    throw Error(fmt::format(
        "shard {}/{} is missing{}, so there is no verdict on the whole", next, any.count,
        any.count - parts_.size() > 1 ? fmt::format(", and {} more", any.count - parts_.size() - 1) : ""));
  }
  std::set<size_t> places;
  std::set<std::string> folders;
  for (const Part& part : parts_) {
    for (size_t i = 0; i < part.run.entries.size(); ++i) {
      const report::EntryResult& entry = part.run.entries[i];
      const size_t place = part.shard.places[i];
      if (place >= any.all_entries || !places.insert(place).second || !folders.insert(entry.folder).second ||
          entry.verdict == report::Verdict::kDryRun) {
        throw Error(fmt::format("{} is damaged: {} on {} is there twice, or is no result of this run",
                                part.folder.string(), entry.row, entry.backend));
      }
    }
  }
  if (places.empty() || places.size() != any.all_entries)
    throw Error(fmt::format("the shards hold {} of the run's {} entries", places.size(), any.all_entries));
}

report::RunResult Shards::whole() const {
  const Part& first = parts_.front();
  report::RunResult whole{
      .host = first.run.host, .baseline = first.run.baseline, .allows_unchecked = first.run.allows_unchecked};
  whole.entries.resize(first.shard.all_entries);
  for (const auto& [folder, run, shard] : parts_) {
    absorb(whole, run);
    for (const report::HostRecord& machine : run.machines) absorb(whole, {.host = machine});
    whole.interrupted = whole.interrupted || run.interrupted;
    for (size_t i = 0; i < run.entries.size(); ++i) whole.entries[shard.places[i]] = run.entries[i];
  }
  return whole;
}

void Shards::check_one_build() const {
  TestedFiles files;
  for (const Part& part : parts_) {
    for (const report::EntryResult& entry : part.run.entries) {
      files.add(entry, part.run.host);
      if (const auto difference = files.difference(entry.backend)) {
        throw Error(
            fmt::format("the shards tested different builds: {}; build once, and copy that to every machine",
                        *difference));
      }
    }
  }
}

void Shards::check_apart_from(const fs::path& out) const {
  const fs::path target = fs::weakly_canonical(out);
  std::set<fs::path> rows;
  std::vector<fs::path> folders;
  for (const Part& part : parts_) {
    for (const report::EntryResult& entry : part.run.entries) {
      rows.insert(*fs::path(entry.folder).begin());
      folders.emplace_back(entry.folder);
    }
  }
  for (const Part& part : parts_) {
    const fs::path source = fs::canonical(part.folder);
    if (base::is_within(target, source) || rows.contains(*source.lexically_relative(target).begin())) {
      throw Error(fmt::format("--out {} would write into the shard {}; choose another folder", out.string(),
                              part.folder.string()));
    }
  }
  report::ResultFolder::check(out);
  for (const fs::path& folder : folders) report::check_entry_folder(out, folder);
}

void Shards::copy_entry_folders(const fs::path& out) const {
  for (const Part& part : parts_) {
    for (const report::EntryResult& entry : part.run.entries)
      report::copy_entry_folder(part.folder, out, entry.folder);
  }
}

}  // namespace twinproof::run
