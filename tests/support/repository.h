// A git repository with golden data, its clones and its remotes.
#pragma once

#include <map>

#include "support/sandbox.h"

namespace twinproof::test {

/// The same bytes for the same seed.
std::string noise(size_t size, unsigned seed);

/// The repository is "work", and its default remote "storage" is the folder "remote". No program that runs
/// here sees the user's settings or credentials, or has an address beyond this machine.
class Repository : public Sandbox {
 protected:
  using Files = std::map<std::string, std::string>;

  Repository();
  ~Repository() override;

  /// A shell line, in a folder of the sandbox.
  Ran in(const std::string& folder, const std::string& line) const;
  /// twinproof bundle ...
  Ran bundle(const std::string& arguments, const std::string& folder = "work") const;
  /// Throws unless the line succeeds. Returns its standard output.
  std::string must(const std::string& line, const std::string& folder = "work") const;

  /// Writes work/STEM.tensor<N>.bin, and a pointer to them that was never committed. Each output also gets
  /// the line `key`, if there is one.
  void tensors(const std::string& stem, const Words& contents, const std::string& key = "") const;
  /// Commits all that git sees in "work", and makes a fresh clone of it.
  void clone(const std::string& name = "clone") const;
  void configure(const std::string& text, const std::string& file = "work/.dvc/config") const;

  /// The files below a folder whose names end so, by their paths from it, without git's and dvc's.
  Files files_in(const std::string& folder, const std::string& ending = ".bin") const;
  /// Where a cache or a remote keeps these bytes.
  static std::string object(const std::string& store, const std::string& bytes);
  /// Replaces that object.
  void damage(const std::string& store, const std::string& bytes, const std::string& by) const;
  /// How many objects a cache or a remote has. One that is not what its name says fails the test.
  size_t checked_objects(const std::string& store) const;

  /// Runs a server until the test ends, even by a crash.
  void serve(const std::string& name, const std::string& line);
  /// Starts stand_ins/faulty_server.py with no faults, and returns its URL.
  std::string serve_faultily(const std::string& argument = "");
  /// What goes before a command to run it with stand_ins/failing_system.cpp.
  static std::string failing(const std::string& settings);
  /// How many calls that counted.
  static int calls_of(const Ran& ran);

 private:
  std::map<std::string, std::future<Ran>> servers_;
};

}  // namespace twinproof::test
