#include "kernels/parity/cases.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::parity {
namespace {

using video::Chroma;
using video::Format;
using video::Size;

constexpr std::array kDepths = {8, 10, 12, 16};
constexpr std::array kChromas = {Chroma::k420, Chroma::k422, Chroma::k444};
/// Multiples of every vector's width.
constexpr std::array kVectorEdges = {32, 64, 128};

class Planner {
 public:
  Planner(const video::MetricInfo& info, uint32_t seed) : info_(info), busy_(info.gate.busy), seed_(seed) {}

  std::vector<Case> plan(size_t count) {
    std::vector<std::vector<Case>> kinds = {option_sets(), formats(), contents(), smallest_sizes(), edges()};
    for (std::vector<Case>& kind : kinds)
      std::erase_if(kind, [&](const Case& one) { return !one.is_accepted_by(info_); });
    std::vector<Case> cases = {{{{busy_}}}};
    cases[0].configure(info_);
    for (size_t turn = 0; turn < count; ++turn) {
      for (const std::vector<Case>& kind : kinds) {
        if (turn < kind.size()) cases.push_back(kind[turn]);
      }
    }
    while (cases.size() < count) {
      if (Case drawn = random_case(); drawn.is_accepted_by(info_)) cases.push_back(std::move(drawn));
    }
    cases.resize(count);
    return cases;
  }

 private:
  int below(size_t bound) { return static_cast<int>(mix(seed_, ++draws_) % bound); }

  template <class List>
  auto one_of(const List& list) {
    return list[below(list.size())];
  }

  std::vector<Case> shuffled(std::vector<Case> cases) {
    for (size_t i = cases.size(); i > 1; --i) std::swap(cases[i - 1], cases[below(i)]);
    return cases;
  }

  /// At the nearest depth that the metric takes.
  Case make(Format format, Content content, std::vector<std::string> options = {}) {
    Case made{{format, content, static_cast<uint32_t>(below(1000))}, std::move(options)};
    if (format.depth == 16 && !made.is_accepted_by(info_)) made.fixture.format.depth = 12;
    return made;
  }

  /// Something in which every pixel matters, for metrics of texture and for those of flat areas in turn.
  Content lively() { return one_of(std::array{Content::kNoise, Content::kScene, Content::kBands}); }

  std::vector<std::string> options_of(std::string_view set) {
    std::vector<std::string> options = base::split(set.substr(0, set.find('@')), ':');
    for (std::string& option : options) {
      const size_t value = option.find('=') + 1;
      const size_t dots = option.find("..");
      if (dots == std::string::npos) continue;
      const double low = base::parse_number<double>(option.substr(value, dots - value)).value();
      const double high = base::parse_number<double>(option.substr(dots + 2)).value();
      option = fmt::format("{}{:g}", option.substr(0, value), low + (high - low) * below(1001) / 1000);
    }
    std::erase(options, "");
    return options;
  }

  std::vector<Case> option_sets() {
    std::vector<Case> cases;
    for (const Content content : {Content::kScene, Content::kBands}) {
      for (const std::string_view set : info_.gate.options) {
        const size_t at = set.find('@');
        const Size size =
            at == std::string_view::npos
                ? busy_
                : Fixture::parse(fmt::format("{},420,8,flat,0", set.substr(at + 1))).format.size;
        cases.push_back(make({size, cases.size() % 2 == 0 ? 8 : 10}, content, options_of(set)));
        cases.back().configure(info_);
      }
    }
    return cases;
  }

  std::vector<Case> formats() {
    std::vector<Case> cases;
    for (const int depth : kDepths) {
      for (const Chroma chroma : kChromas) {
        const Size odd{busy_.width + 1 + 2 * below(8), busy_.height + 1 + 2 * below(8)};
        cases.push_back(make({odd, depth, chroma}, lively()));
      }
    }
    return shuffled(cases);
  }

  std::vector<Case> contents() {
    std::vector<Case> cases;
    for (const bool second : {false, true}) {
      std::vector<Case> round;
      round.reserve(kContents + 3);
      for (int i = 0; i < kContents; ++i)
        round.push_back(make({busy_, (i % 2 == 0) == second ? 8 : 16}, static_cast<Content>(i)));
      for (int i = 0; i < 3; ++i) round.push_back(make({busy_, one_of(kDepths)}, Content::kBorderPixel));
      std::ranges::copy(shuffled(round), std::back_inserter(cases));
    }
    return cases;
  }

  /// The least `side` that is accepted with the rest of `format` as it is.
  int least(Format format, int Size::* side) {
    int refused = 0;
    int accepted = format.size.*side;
    while (accepted - refused > 1) {
      format.size.*side = (refused + accepted) / 2;
      (Case{{format}}.is_accepted_by(info_) ? accepted : refused) = format.size.*side;
    }
    return accepted;
  }

  std::vector<Case> smallest_sizes() {
    std::vector<Case> cases;
    for (int i = 0; i < 12; ++i) {
      Format format{busy_, i % 4 < 2 ? 8 : 16, kChromas[i % 3]};
      format.depth = make(format, Content::kFlat).fixture.format.depth;
      // A metric may need only one long side, so both take their turn to shrink first.
      for (const auto side :
           i % 2 == 0 ? std::array{&Size::width, &Size::height} : std::array{&Size::height, &Size::width}) {
        format.size.*side = least(format, side);
      }
      if (i >= 3) format.size = {format.size.width + below(i + 6), format.size.height + below(i + 6)};
      cases.push_back(make(format, lively()));
    }
    return cases;
  }

  std::vector<Case> edges() {
    std::vector<int> widths(info_.gate.widths.begin(), info_.gate.widths.end());
    widths.insert(widths.end(), kVectorEdges.begin(), kVectorEdges.end());
    std::ranges::sort(widths);
    widths.erase(std::ranges::unique(widths).begin(), widths.end());
    std::vector<Case> cases;
    const auto around = [&](std::span<const int> lengths, int Size::* side, int Size::* other) {
      for (const int length : lengths) {
        for (const int beyond : {-1, 0, 1}) {
          Format format{busy_, one_of(kDepths), one_of(kChromas)};
          format.size.*side = std::max(length + beyond, 1);
          format.depth = make({busy_, format.depth}, Content::kFlat).fixture.format.depth;
          // A metric that asks for a size of its own has no work to do on a strip.
          if (busy_ == video::Gate{}.busy) format.size.*other = least(format, other) + 18 + below(8);
          cases.push_back(make(format, lively()));
        }
      }
    };
    around(widths, &Size::width, &Size::height);
    around(info_.gate.heights, &Size::height, &Size::width);
    return shuffled(cases);
  }

  Case random_case() {
    const Size size{1 + below(busy_.width * 3 / 2), 1 + below(busy_.height * 3 / 2)};
    std::vector<std::string> options;
    for (int sets = info_.gate.options.empty() ? 0 : below(4); sets > 0; --sets) {
      const std::string_view set = one_of(info_.gate.options);
      if (set.find('@') == std::string_view::npos)
        std::ranges::copy(options_of(set), std::back_inserter(options));
    }
    const Content content = below(2) == 0 ? lively() : static_cast<Content>(below(kContents));
    return make({size, one_of(kDepths), one_of(kChromas)}, content, options);
  }

  const video::MetricInfo& info_;
  Size busy_;
  uint32_t seed_;
  uint32_t draws_ = 0;
};

std::vector<Case> simpler_than(const Case& failing) {
  std::vector<Case> cases;
  const auto changed = [&]() -> Fixture& { return cases.emplace_back(failing).fixture; };
  for (size_t i = 0; i < failing.options.size(); ++i) {
    std::vector<std::string>& options = cases.emplace_back(failing).options;
    options.erase(options.begin() + static_cast<ptrdiff_t>(i));
  }
  const Format& format = failing.fixture.format;
  if (format.depth != 8) changed().format.depth = 8;
  if (format.chroma != Chroma::k420) changed().format.chroma = Chroma::k420;
  for (const auto side : {&Size::width, &Size::height}) {
    for (int cut = format.size.*side / 2; cut > 0; cut /= 2) changed().format.size.*side -= cut;
    // A fault at a tile's or a vector's end stays where the remainder does.
    for (int cut = 256; cut >= 8; cut /= 2) {
      if (format.size.*side > cut) changed().format.size.*side -= cut;
    }
  }
  return cases;
}

}  // namespace

std::unique_ptr<video::Metric> Case::configure(const video::MetricInfo& info) const {
  try {
    video::Options values(info.name, info.options);
    for (const std::string& option : options)
      values.set(option.substr(0, option.find('=')), option.substr(option.find('=') + 1));
    return info.configure(values, fixture.format);
  } catch (const Error& error) {
    throw Error(fmt::format("{} refuses {} {}: {}", info.name, fixture.text(), fmt::join(options, ":"),
                            error.what()));
  }
}

bool Case::is_accepted_by(const video::MetricInfo& info) const {
  try {
    return configure(info) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Case> cases_for(const video::MetricInfo& info, int count, uint32_t seed) {
  if (info.gate.widths.empty() || info.gate.heights.empty())
    throw Error(fmt::format("{} has no gate: its info() must say where its tiles end", info.name));
  return Planner(info, seed).plan(count);
}

Case shrink(const video::MetricInfo& info, Case failing, const std::function<bool(const Case&)>& fails) {
  int batch = 300;
  for (bool shrunk = true; shrunk;) {
    const std::vector<Case> simpler = simpler_than(failing);
    const auto found = std::ranges::find_if(
        simpler, [&](const Case& one) { return one.is_accepted_by(info) && batch-- > 0 && fails(one); });
    shrunk = found != simpler.end();
    if (shrunk) failing = *found;
  }
  return failing;
}

}  // namespace twinproof::parity
