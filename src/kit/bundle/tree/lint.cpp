#include "kit/bundle/tree/lint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/parallel.h"
#include "base/text.h"
#include "graph/reader.h"
#include "kit/bundle/tree/claims.h"
#include "kit/bundle/tree/layout.h"
#include "kit/bundle/tree/sweep.h"
#include "kit/bundle/tree/tensors.h"
#include "kit/dvc/format/pointer.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using Severity = Finding::Severity;

/// hipDNN sets these limits on one bundle's data.
constexpr uintmax_t kLargeBundle = 1 << 20;
constexpr uintmax_t kLargestBundle = 2 << 20;

class Linter {
 public:
  /// `is_first` says that no test before it has the same file.
  Linter(const Test& test, bool requires_data, bool is_first) : test_(test), requires_data_(requires_data) {
    check_place();
    try {
      case_ = load_case(test);
      check_metadata();
      check_keys();
      for (const std::string& text : misleading_folders(case_))
        add_for_file(Severity::kWarning, test_.file, text);
      if (is_first) check_claims();
      check_data();
    } catch (const std::exception& error) {
      findings.push_back({Severity::kBroken, with_place(test, error)});
    }
  }

  std::vector<Finding> findings;

 private:
  void add(Severity severity, const std::string& text) {
    findings.push_back({severity, with_place(test_, Error(text))});
  }

  /// A finding that all cases of a sweep share names its file, and so appears only once.
  void add_for_file(Severity severity, const fs::path& file, const std::string& text) {
    findings.push_back({severity, file.string() + ": " + text});
  }

  void check_place() {
    if (std::ranges::count(kTiers, test_.tier()) == 0)
      add_for_file(Severity::kWarning, test_.file,
                   fmt::format("it is in none of the tiers {}", fmt::join(kTiers, ", ")));
    if (!test_.is_in_sweep() && test_.file.parent_path().filename() != test_.id)
      add(Severity::kError, fmt::format("a graph belongs at {0}/{0}.json", test_.id));
    if (test_.is_in_sweep() &&
        test_.id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
      add(Severity::kWarning, "an id should hold only a-z, 0-9 and _");
  }

  void check_metadata() {
    const Metadata& metadata = case_.metadata;
    if (base::trim(metadata.generator).empty()) add(Severity::kError, "its metadata names no generator");
    if (base::trim(metadata.reference_source).empty())
      add(Severity::kError, "its metadata names no reference_source");
    for (const auto& [uid, fill] : metadata.inputs) {
      if (std::ranges::count(case_.graph.inputs(), uid, &graph::Tensor::uid) == 0)
        add(Severity::kWarning, fmt::format("its metadata fills uid {}, which is no input", uid));
    }
    const bool is_golden = case_.has_an_output || case_.data == Case::Data::kNotPulled;
    if (metadata.expected_rejection) {
      if (is_golden) add(Severity::kError, "an expected rejection must have no golden data");
      if (case_.graph.invalid.empty() && case_.graph.unsupported.empty())
        add(Severity::kWarning, "it is an expected rejection, but the references accept it");
    } else if (!is_golden && metadata.enforcement_level == "full") {
      if (metadata.no_cpu_reference && metadata.no_gpu_reference)
        add(Severity::kError, "its metadata rules out both references, and it has no golden data");
      if (!case_.graph.unsupported.empty())
        add(Severity::kWarning,
            "it has no golden data, and the references do not support " + case_.graph.unsupported);
    }
  }

  void check_keys() {
    const fs::path file = test_.is_in_sweep() ? test_.file.parent_path() / kTemplateFile : test_.file;
    if (!case_.graph.nodes.empty()) {
      for (const std::string& key : graph::unknown_keys(*case_.json))
        add_for_file(Severity::kWarning, file, "unknown key " + key);
    }
    if (!test_.is_in_sweep()) return;
    const std::vector<std::string> known = {"id", "values", "metadata", "golden", "tensor_patches"};
    for (const auto& [key, value] : test_.entry->items()) {
      if (std::ranges::count(known, key) == 0)
        add(Severity::kWarning, fmt::format("unknown key {}; {}", key, base::suggest(key, known)));
    }
    for (const std::string& place : unused_values(*test_.graph_template, *test_.entry))
      add(Severity::kWarning, "the template does not use " + place);
  }

  void check_claims() {
    std::set<std::string> ids = {""};
    if (test_.is_in_sweep()) {
      const base::Json sweep = read_object(test_.file);
      for (const base::Json& entry : sweep.at("cases")) ids.insert(entry.value("id", ""));
    }
    try {
      for (const Claim& claim : read_claims(test_)) {
        if (!ids.contains(claim.id))
          add_for_file(Severity::kError, claims_file(test_),
                       fmt::format("{} claims the case {}, which the sweep lacks", claim.engine, claim.id));
        if (claim.id.empty() && case_.metadata.expected_rejection)
          add_for_file(Severity::kError, claims_file(test_),
                       claim.engine + " claims a graph that it must refuse");
      }
    } catch (const Error& error) {
      findings.push_back({Severity::kError, error.what()});
    }
  }

  /// Checks whether a pull would bring the absent files that the graph needs.
  void check_pointer(const dvc::Pointer& pointer) {
    const TensorList needed = holds_inputs_alone(pointer, case_) ? case_.free_inputs() : case_.stored();
    for (const graph::Tensor* tensor : needed) {
      if (fs::exists(case_.file_of(tensor->uid))) continue;
      const dvc::Output entry = pointer.output_at(case_.file_of(tensor->uid));
      if (entry.md5.empty()) {
        add_for_file(Severity::kError, pointer.file(), "it has no hash for " + entry.path);
      } else if (entry.size && !tensor->fits(*entry.size)) {
        add_for_file(Severity::kError, pointer.file(),
                     fmt::format("it gives {} bytes for {}, which takes {}", *entry.size, entry.path,
                                 *tensor->file_bytes()));
      }
    }
  }

  void check_data() {
    if (case_.pointer.empty()) return;
    if (case_.has_pointer) check_pointer(dvc::Pointer::read(case_.pointer));
    if (case_.names_absent_data() || case_.data == Case::Data::kNotPulled)
      add(requires_data_ ? Severity::kError : Severity::kWarning, case_.missing_data());
    if (case_.data == Case::Data::kIncomplete) add(Severity::kError, case_.missing_data());

    uintmax_t bytes = 0;
    for (const graph::Tensor* tensor : case_.stored()) {
      if (!fs::exists(case_.file_of(tensor->uid))) continue;
      bytes += fs::file_size(case_.file_of(tensor->uid));
      check_contents(*tensor);
    }
    if (bytes > kLargeBundle) {
      add(bytes > kLargestBundle ? Severity::kError : Severity::kWarning,
          fmt::format("its data takes {} bytes; a bundle should stay within 1 MiB, and must within 2",
                      bytes));
    }
  }

  void check_contents(const graph::Tensor& tensor) {
    try {
      require_room(case_.graph);
      const Tensors read = read_tensors(case_, {&tensor});
      if (tensor.is_ragged()) return;  // NaN marks what is not to be compared.
      if (const auto value = first_not_finite(tensor, read.at(tensor.uid)))
        add(Severity::kError, fmt::format("{} has {}", case_.file_of(tensor.uid).string(), *value));
    } catch (const Error& error) {
      add(Severity::kError, error.what());
    }
  }

  const Test& test_;
  bool requires_data_;
  Case case_;
};

}  // namespace

std::vector<Finding> lint(const Tree& tree, bool requires_data) {
  std::vector<std::vector<Finding>> parts(tree.tests.size());
  base::in_parallel(parts.size(), [&](size_t i) {
    parts[i] =
        Linter(tree.tests[i], requires_data, i == 0 || tree.tests[i - 1].file != tree.tests[i].file).findings;
  });
  std::vector<Finding> findings;
  findings.reserve(tree.faults.size());
  for (const std::string& fault : tree.faults) findings.push_back({Severity::kBroken, fault});
  std::set<std::string> told;
  for (std::vector<Finding>& part : parts) {
    for (Finding& finding : part) {
      if (told.insert(finding.text).second) findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace twinproof::bundle
