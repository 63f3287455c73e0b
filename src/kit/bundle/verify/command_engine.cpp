#include "kit/bundle/verify/command_engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/command_text.h"
#include "base/json.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

constexpr int kUnsupported = 77;
constexpr size_t kLongestLog = 1 << 20;
constexpr size_t kLongestLastWords = 300;

void append_bounded(std::string& log, std::string_view text) {
  log += text;
  if (log.size() > 2 * kLongestLog) log.erase(0, log.size() - kLongestLog);
}

/// Returns ": " and the last line, which is where programs say why they stopped.
std::string last_words(std::string_view printed) {
  printed = base::trim(printed);
  return printed.empty() ? ""
                         : ": " + base::one_line(printed.substr(printed.rfind('\n') + 1, kLongestLastWords));
}

}  // namespace

void EngineCommand::check() const {
  const std::vector<std::string> known = {"graph", "inputs", "outputs"};
  bool has_outputs = false;
  for (const std::string& word : words) {
    base::fill_placeholders(word, [&](const std::string& name) {
      if (std::ranges::count(known, name) == 0)
        throw Error(fmt::format("the engine command has the unknown placeholder '{}'; {}", name,
                                base::suggest(name, known)));
      has_outputs = has_outputs || name == "outputs";
      return name;
    });
  }
  if (!has_outputs)
    throw Error("the engine command must say where it writes, as in \"CMD {graph} {inputs} {outputs}\"");
  if (!base::Command{words, environment}.program())
    throw Error("the engine command's program was not found: " + words.front());
}

void write_question(const fs::path& folder, const Case& loaded, const graph::Inputs& inputs) {
  TensorList baked = loaded.graph.inputs();
  std::erase_if(baked, [](const graph::Tensor* input) { return !input->value; });
  write_tensors(folder / "inputs", blank_tensors(baked));
  for (const auto& [uid, bytes] : inputs) write_bytes(folder / "inputs" / tensor_file_name(uid), bytes);
  base::write_file(folder / "graph.json", loaded.json->dump(1) + "\n");
}

CommandEngine::CommandEngine(const EngineCommand& command, const Case& loaded, const run::Context& context,
                             const base::FileLock* lock)
    : command_(command), case_(loaded), context_(context), lock_(lock) {}

graph::Engine::Outcome CommandEngine::run(const graph::Graph& /*graph*/, const graph::Inputs& inputs,
                                          const graph::Outputs& outputs) {
  const base::TemporaryFolder folder(context_.scratch);
  const auto output_file = [&](graph::Uid uid) { return folder.path() / "outputs" / tensor_file_name(uid); };
  write_question(folder.path(), case_, inputs);
  base::make_folders(folder.path() / "outputs");
  for (const auto& [uid, bytes] : outputs) write_bytes(output_file(uid), bytes);

  base::Command command{command_.words, command_.environment};
  for (std::string& word : command.arguments) {
    word = base::fill_placeholders(word, [&](const std::string& name) {
      return (folder.path() / (name == "graph" ? "graph.json" : name)).string();
    });
  }
  log_ = "$ " + context_.secrets.command_line(command.arguments) + "\n";
  std::map<base::Channel, std::string> printed;
  std::array masked = {base::MaskedStream(context_.secrets),
                       base::MaskedStream(context_.secrets)};  // by channel
  const auto keep = [&](base::Channel channel, std::string_view text) {
    if (text.empty()) return;
    append_bounded(log_, text);
    append_bounded(printed[channel], text);
  };
  const auto on_output = [&](base::Channel channel, std::string_view text) {
    keep(channel, masked.at(static_cast<size_t>(channel)).take(text));
  };
  const base::Ending ending = base::run(command, {command_.timeout, on_output, lock_, &context_.interrupt});
  for (const base::Channel channel : {base::Channel::kOut, base::Channel::kError})
    keep(channel, masked.at(static_cast<size_t>(channel)).finish());
  const std::string said = last_words(
      printed[printed.contains(base::Channel::kError) ? base::Channel::kError : base::Channel::kOut]);
  if (ending.exited_with(kUnsupported)) return {"the command " + ending.describe() + said};
  if (!ending.succeeded()) throw Error("the engine command " + ending.describe() + said);
  if (case_.metadata.expected_rejection) return {};  // to accept it is the fault, whatever it wrote
  for (const auto& [uid, bytes] : outputs)
    std::ranges::copy(read_bytes(output_file(uid), bytes.size()), bytes.begin());
  return {.seconds = ending.elapsed.count()};
}

}  // namespace twinproof::bundle
