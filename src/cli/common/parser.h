// A narrow front for CLI11, which takes ten seconds to compile in each file that includes it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/commands.h"

namespace CLI {
class App;
}

namespace twinproof::cli {

/// A name without dashes is a positional argument.
class Parser {
 public:
  Parser(const std::string& command, const std::string& job, const std::string& example);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  void flag(const std::string& name, bool& value, const std::string& meaning);
  void text(const std::string& name, const std::string& type, std::string& value, const std::string& meaning);
  /// One value each time that the flag is given.
  void texts(const std::string& name, const std::string& type, std::vector<std::string>& values,
             const std::string& meaning);
  /// A text that the help does not list: only twinproof itself passes it.
  void hidden(const std::string& name, std::string& value);
  /// All the positional arguments that are left.
  void rest(const std::string& name, const std::string& type, std::vector<std::string>& values,
            const std::string& meaning);
  void whole(const std::string& name, int& value, int least, int most, const std::string& meaning);
  /// Finite, from 0 up.
  void number(const std::string& name, const std::string& type, std::optional<double>& value,
              const std::string& meaning);

  bool has(const std::string& flag) const;
  bool takes_value(const std::string& flag) const;

  /// False if the user asked for help, which has then been printed. Throws Error for wrong usage.
  bool parse(Arguments arguments);

 private:
  std::unique_ptr<CLI::App> app_;
};

/// Absolute and without a trailing slash; empty for an empty text.
std::filesystem::path path_from_caller(const std::string& text);

}  // namespace twinproof::cli
