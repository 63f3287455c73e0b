// A pointer is a .dvc file. It says by hash which data belongs beside it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kit/dvc/format/md5.h"

namespace twinproof::dvc {

/// An output is one entry of a pointer's `outs`.
struct Output {
  /// The path is as the pointer has it. Pointer::location resolves it.
  std::string path;
  /// The hash of a folder ends in ".dir". It is empty before the first commit.
  std::string md5;
  Hashing hashing = Hashing::kMd5;
  std::optional<uint64_t> size;
  std::optional<uint64_t> file_count;  // Only a folder has one.
  bool is_executable = false;
  /// The output is pinned to this remote. It is empty for the default one.
  std::string remote;
  bool is_pushed = true;
  bool is_cached = true;

  bool is_folder() const { return md5.ends_with(".dir"); }
  friend bool operator==(const Output&, const Output&) = default;
};

class Pointer {
 public:
  /// Throws, naming the file and the line, for bad YAML, a key that dvc does not know or a bad value.
  static Pointer read(const std::filesystem::path& file);
  /// Parses a text that is not in `file` yet. By default it has no outputs.
  explicit Pointer(std::filesystem::path file, std::string text = "outs: []\n");

  const std::filesystem::path& file() const { return file_; }
  const std::string& text() const { return text_; }
  const std::vector<Output>& outputs() const { return outputs_; }

  /// Returns where an output's data belongs. Nothing here checks that this is inside the repository.
  std::filesystem::path location(const Output& output) const;
  /// Returns the output at `data`, or a new one that was never committed if there is none.
  Output output_at(const std::filesystem::path& data) const;

  /// Returns this pointer with just these outputs, which are matched to the present ones by `path`. Those
  /// keep their order, and new ones follow. Comments, the order of keys and all other keys stay; `is_pushed`
  /// and `is_cached` are not written.
  Pointer with(const std::vector<Output>& outputs) const;

  /// Replaces the file all at once.
  void save() const;

 private:
  std::filesystem::path file_;
  std::filesystem::path folder_;  // The outputs' paths are relative to it.
  std::string text_;
  std::vector<Output> outputs_;
};

/// Makes the pointer `file`, which may exist, name just the files `data` as they are now. It needs no
/// repository and fills no cache: a later commit or push does.
void write_pointer(const std::filesystem::path& file, const std::vector<std::filesystem::path>& data);

/// Returns the pointer's outputs for `data`, still with their old hashes. A `remote` pins them all; without
/// one, old outputs keep their pins and new ones follow the first.
std::vector<Output> outputs_for(const Pointer& pointer, const std::vector<std::filesystem::path>& data,
                                const std::string& remote);

/// Returns whether `text` is 32 lower-case hexadecimal digits.
bool is_md5(std::string_view text);

}  // namespace twinproof::dvc
