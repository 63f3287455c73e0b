// A ResultFile is one side of a comparison, and every error from it names the file. It asks format_of what
// the file is, and then calls a reader of tensor_files.h for tensors, or one of tree.h for text.
#pragma once

#include "kit/compare/read/tensor_files.h"
#include "kit/compare/read/tree.h"

namespace twinproof::compare {

class ResultFile {
 public:
  /// `source` must outlive this object, which must outlive the members of `set`.
  explicit ResultFile(const Source& source);
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;

  Format format() const { return format_; }
  std::string_view bytes() const { return file_.bytes; }
  std::string describe() const;
  /// Says why a file that starts like a table is taken as bytes. It is empty for any other file.
  const std::string& table_error() const { return table_error_; }

  bool is_text() const { return format_ <= Format::kTxt; }
  bool is_table() const { return is_text() && format_ >= Format::kCsv; }
  bool is_numpy() const { return format_ == Format::kNpy || format_ == Format::kNpz; }
  bool is_set() const {
    return format_ == Format::kNpz || format_ == Format::kSafetensors ||
           (format_ == Format::kPt && !is_lone_);
  }
  bool states_layout() const { return format_ != Format::kRaw && format_ != Format::kBytes; }
  /// Returns whether the file is plain bytes, or a table that only its content shows to be one.
  bool is_unnamed() const { return format_ == Format::kBytes || is_found_table_; }

  Json tree();
  const TensorSet& set() const { return set_; }
  /// What a raw file's reading or a table of one row or column leaves open is taken from the other side.
  Tensor tensor(const Tensor* other = nullptr);

 private:
  template <class Work>
  std::invoke_result_t<Work> naming(const std::string& inside, const Work& work) const;
  void open();
  Json parse() const;

  const Source& source_;
  MappedBytes file_;
  Format format_ = Format::kBytes;
  TensorSet set_;
  bool is_lone_ = false;
  bool is_found_table_ = false;
  std::optional<Json> table_;  // This is kept from the parse that found the table.
  std::string table_error_;
};

}  // namespace twinproof::compare
