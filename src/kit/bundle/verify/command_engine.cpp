#include "kit/bundle/verify/command_engine.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/command_text.h"
#include "base/json.h"
#include "base/text.h"
#include "graph/fields.h"
#include "kit/timing/statistics.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

constexpr int kUnsupported = 77;
constexpr int kProtocolVersion = 1;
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

base::Command command_in(const EngineCommand& engine, const fs::path& folder) {
  base::Command command{engine.words, engine.environment};
  for (std::string& word : command.arguments) {
    word = base::fill_placeholders(word, [&](const std::string& name) {
      return (folder / (name == "graph" ? "graph.json" : name)).string();
    });
  }
  return command;
}

graph::Engine::Outcome outcome_of(const std::string& line, base::Seconds elapsed,
                                  std::vector<double>& samples) {
  const base::Json json = base::parse_json(line);
  if (!json.is_object()) throw Error("it must be an object");
  const graph::Fields answer(json, "");
  const std::vector<std::string> known = {"error", "refused", "seconds"};
  for (const std::string& key : answer.keys()) {
    if (std::ranges::count(known, key) == 0) answer.fail(key, "is unknown; " + base::suggest(key, known));
  }
  if (answer.has("error")) throw Error(base::one_line(answer.text("error")));
  if (answer.has("refused")) return {"the server refused it: " + base::one_line(answer.text("refused"))};
  if (!answer.has("seconds")) return {.seconds = elapsed.count()};
  for (const base::Json& sample :
       answer.has_list("seconds") ? json.at("seconds") : base::Json::array({json.at("seconds")})) {
    if (!sample.is_number() || sample <= 0)
      answer.fail("seconds", "must be a number above 0, or a list of them");
    samples.push_back(sample);
  }
  if (samples.empty()) answer.fail("seconds", "is empty");
  if (const double sum = std::reduce(samples.begin(), samples.end()); sum > elapsed.count())
    answer.fail("seconds", fmt::format("comes to {:.3g}, but the test took {:.3g}", sum, elapsed.count()));
  return {.seconds = timing::median_of(samples)};
}

/// Nothing reads the file until it is whole, so it need not appear all at once, which would cost twice the
/// time.
void write_anew(const fs::path& file, std::span<const std::byte> bytes) {
  ::unlink(file.c_str());  // The command may have put a link in its place.
  base::write_all(base::Descriptor::open(file, O_WRONLY | O_CREAT | O_EXCL),
                  {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, file);
}

}  // namespace

void EngineCommand::check() const {
  const std::vector<std::string> known = {"graph", "inputs", "outputs"};
  bool has_outputs = false;
  for (const std::string& word : words) {
    base::fill_placeholders(word, [&](const std::string& name) {
      if (is_server)
        throw Error(
            fmt::format("an engine server has no placeholder '{}'; its requests name the files", name));
      if (std::ranges::count(known, name) == 0)
        throw Error(fmt::format("the engine command has the unknown placeholder '{}'; {}", name,
                                base::suggest(name, known)));
      has_outputs = has_outputs || name == "outputs";
      return name;
    });
  }
  if (!has_outputs && !is_server)
    throw Error("the engine command must say where it writes, as in \"CMD {graph} {inputs} {outputs}\"");
  if (!base::Command{words, environment}.program())
    throw Error("the engine command's program was not found: " + words.front());
}

void write_question(const fs::path& folder, const Case& loaded, const graph::Inputs& inputs) {
  base::make_folders(folder / "inputs");
  TensorList baked = loaded.graph.inputs();
  std::erase_if(baked, [](const graph::Tensor* input) { return !input->value; });
  for (const auto& [uid, bytes] : blank_tensors(baked))
    write_anew(folder / "inputs" / tensor_file_name(uid), bytes);
  for (const auto& [uid, bytes] : inputs) write_anew(folder / "inputs" / tensor_file_name(uid), bytes);
  write_anew(folder / "graph.json", std::as_bytes(std::span<const char>(loaded.json->dump(1) + "\n")));
}

CommandEngine::CommandEngine(EngineCommand& command, const Case& loaded, const run::Context& context,
                             const base::FileLock* lock)
    : command_(command), case_(loaded), context_(context), lock_(lock), folder_(context.scratch) {}

graph::Engine::Outcome CommandEngine::run(const graph::Graph& /*graph*/, const graph::Inputs& inputs,
                                          const graph::Outputs& outputs) {
  const fs::path& folder = folder_.path();
  const auto output_file = [&](graph::Uid uid) { return folder / "outputs" / tensor_file_name(uid); };
  write_question(folder, case_, inputs);
  base::make_folders(folder / "outputs");
  for (const auto& [uid, bytes] : outputs) write_anew(output_file(uid), bytes);

  Outcome outcome = command_.is_server ? ask_server(folder) : run_once(folder);
  // To accept a graph that must be refused is the fault, whatever the command wrote.
  if (!outcome.refusal.empty() || case_.metadata.expected_rejection) return outcome;
  for (const auto& [uid, bytes] : outputs)
    std::ranges::copy(read_bytes(output_file(uid), bytes.size()), bytes.begin());
  return outcome;
}

std::string CommandEngine::logged(const base::Command& command,
                                  const std::function<void(const base::Supervision&)>& work) {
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
  work({command_.timeout, on_output, lock_, &context_.interrupt});
  for (const base::Channel channel : {base::Channel::kOut, base::Channel::kError})
    keep(channel, masked.at(static_cast<size_t>(channel)).finish());
  return last_words(
      printed[printed.contains(base::Channel::kError) ? base::Channel::kError : base::Channel::kOut]);
}

graph::Engine::Outcome CommandEngine::run_once(const fs::path& folder) {
  const base::Command command = command_in(command_, folder);
  base::Ending ending;
  const std::string said = logged(
      command, [&](const base::Supervision& supervision) { ending = base::run(command, supervision); });
  if (ending.exited_with(kUnsupported)) return {"the command " + ending.describe() + said};
  if (!ending.succeeded()) throw Error("the engine command " + ending.describe() + said);
  return {.seconds = ending.elapsed.count()};
}

graph::Engine::Outcome CommandEngine::ask_server(const fs::path& folder) {
  const base::Command command = command_in(command_, folder);
  std::unique_ptr<base::Worker> server =
      command_.server ? std::move(command_.server) : std::make_unique<base::Worker>(command);
  const base::Json request = {{"version", kProtocolVersion},
                              {"graph", fs::absolute(folder / "graph.json")},
                              {"inputs", fs::absolute(folder / "inputs")},
                              {"outputs", fs::absolute(folder / "outputs")},
                              {"time", std::exchange(wants_time_, false)}};
  samples_.clear();
  const auto started = std::chrono::steady_clock::now();
  base::Worker::Answer answer;
  const std::string said = logged(command, [&](const base::Supervision& supervision) {
    answer = server->ask(request.dump(), supervision);
  });
  if (!answer.line) throw Error("the engine server " + answer.ending.describe() + said);
  try {
    Outcome outcome =
        outcome_of(context_.secrets.mask(*answer.line), std::chrono::steady_clock::now() - started, samples_);
    command_.server = std::move(server);
    return outcome;
  } catch (const Error& error) {
    throw Error(fmt::format("the engine server's answer: {}", error.what()));
  }
}

}  // namespace twinproof::bundle
