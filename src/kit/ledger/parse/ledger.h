#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "kit/ledger/parse/placeholders.h"

namespace twinproof::ledger {

/// A Ledger's keys and types have been checked against schema.h. make_plan (plan.h) gives it its meaning.
class Ledger {
 public:
  struct Document;  // document.h defines this.

  /// These throw, naming the file and the line, for the first fault.
  static Ledger load(const std::filesystem::path& file);
  static Ledger parse(std::string_view text, const std::string& name, const std::filesystem::path& folder);
  /// Returns the ledger of twinproof's own kernels, whose folder is the current one.
  static Ledger builtin();

  const std::string& name() const { return name_; }
  /// Returns the ledger's absolute path, which is empty unless it was loaded from a file.
  const std::filesystem::path& file() const { return file_; }
  /// Returns the absolute path of the folder in which the ledger's commands run.
  const std::filesystem::path& folder() const { return folder_; }
  /// Returns the variables of [vars], which are also flags.
  Variables variables() const;
  /// Returns the built-in backends and those that the ledger declares.
  Words backend_names() const;
  bool allows_unchecked() const;
  /// Returns the value of `tracker` or `table`, or an empty path if there is none.
  std::filesystem::path file_at(const char* key) const;

  const Document& document() const { return *document_; }

 private:
  Ledger() = default;

  std::string name_;
  std::filesystem::path file_;
  std::filesystem::path folder_;
  std::shared_ptr<const Document> document_;
};

}  // namespace twinproof::ledger
