#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "retest/placeholders.h"

namespace twinproof::retest {

/// A ledger whose keys and types have been checked. What it means is the planner's business.
class Ledger {
 public:
  struct Document;  // retest/document.h

  /// These throw, naming the file and the line, for the first fault.
  static Ledger load(const std::filesystem::path& file);
  static Ledger parse(std::string_view text, const std::string& name, const std::filesystem::path& folder);
  /// The ledger of twinproof's own kernels, whose folder is the current one.
  static Ledger builtin();

  const std::string& name() const { return name_; }
  /// Its absolute path, which is empty unless it was loaded from a file.
  const std::filesystem::path& file() const { return file_; }
  /// Absolute. Its commands run here.
  const std::filesystem::path& folder() const { return folder_; }
  /// Those of [vars], which are also flags.
  Variables variables() const;
  /// The built-in ones and those that it declares.
  Words backend_names() const;
  bool allows_unchecked() const;
  /// The value of `tracker` or `table`; empty if there is none.
  std::filesystem::path file_at(const char* key) const;

  const Document& document() const { return *document_; }

 private:
  Ledger() = default;

  std::string name_;
  std::filesystem::path file_;
  std::filesystem::path folder_;
  std::shared_ptr<const Document> document_;
};

}  // namespace twinproof::retest
