#include "cli/common/parser.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::cli {

Parser::Parser(const std::string& command, const std::string& job, const std::string& example)
    : app_(std::make_unique<CLI::App>(job, "twinproof " + command)) {
  app_->footer("Example:\n  " + example);
  app_->allow_extras();  // so that the message about them can be ours
  app_->option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

Parser::~Parser() = default;

void Parser::flag(const std::string& name, bool& value, const std::string& meaning) {
  app_->add_flag(name, value, meaning);
}

void Parser::text(const std::string& name, const std::string& type, std::string& value,
                  const std::string& meaning) {
  app_->add_option(name, value, meaning)->type_name(type);
}

void Parser::texts(const std::string& name, const std::string& type, std::vector<std::string>& values,
                   const std::string& meaning) {
  // Not CLI11's vector option, which would read "[a,b]" as two values.
  app_->add_option_function<std::string>(
          name, [&values](const std::string& value) { values.push_back(value); }, meaning)
      ->type_name(type)
      ->trigger_on_parse();
}

void Parser::hidden(const std::string& name, std::string& value) { app_->add_option(name, value)->group(""); }

void Parser::rest(const std::string& name, const std::string& type, std::vector<std::string>& values,
                  const std::string& meaning) {
  app_->add_option(name, values, meaning)->type_name(type)->take_all();
}

void Parser::whole(const std::string& name, int& value, int least, int most, const std::string& meaning) {
  const auto read = [=, &value](const std::string& text) {
    value = base::parse_number<int>(text).value_or(least - 1);
    if (value < least || value > most)
      throw Error(fmt::format("{} needs a whole number from {} to {}, not '{}'", name, least, most, text));
  };
  app_->add_option_function<std::string>(name, read,
                                         value >= least ? fmt::format("{} ({})", meaning, value) : meaning)
      ->type_name("N");
}

void Parser::number(const std::string& name, const std::string& type, std::optional<double>& value,
                    const std::string& meaning) {
  const auto read = [name, &value](const std::string& text) {
    const double number = base::parse_number<double>(text).value_or(-1);
    if (std::isnan(number) || number < 0 || number > 1e9)
      throw Error(fmt::format("{} needs a number from 0 to 1000000000, not '{}'", name, text));
    value = number;
  };
  app_->add_option_function<std::string>(name, read, meaning)->type_name(type);
}

bool Parser::has(const std::string& flag) const { return app_->get_option_no_throw(flag) != nullptr; }
bool Parser::takes_value(const std::string& flag) const {
  return app_->get_option(flag)->get_items_expected_max() > 0;
}

bool Parser::parse(Arguments arguments) {
  try {
    app_->parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app_->help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("{}; see {} --help", error.what(), app_->get_name()));
  }
  for (const std::string& word : app_->remaining()) {
    if (word == "--") continue;
    if (!word.starts_with('-'))
      throw Error(fmt::format("unexpected word '{}'; see {} --help", word, app_->get_name()));
    std::vector<std::string> flags;
    for (const CLI::Option* option : app_->get_options()) {
      for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    }
    throw Error(fmt::format("unknown flag '{}'; {}", word, base::suggest(word, flags)));
  }
  return true;
}

std::filesystem::path path_from_caller(const std::string& text) {
  if (text.empty()) return {};
  const std::filesystem::path path = std::filesystem::absolute(text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace twinproof::cli
