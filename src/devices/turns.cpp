// Work shares the machine's lock and a timing holds it alone. flock would let a stream of sharers starve a
// timing, so everybody first passes a barrier, which a waiting timing keeps shut.
#include "devices/turns.h"

#include <fmt/format.h>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::devices {
namespace fs = std::filesystem;
namespace {

using Clock = std::chrono::steady_clock;
using Mode = base::FileLock::Mode;

/// How long a timing keeps its device while it waits for the machine. A command that it waits for might
/// itself be asking for that device.
constexpr base::Seconds kLongestHoldUp{3};

}  // namespace

/// One asker's patience, over however many locks it needs.
class Patience {
 public:
  Patience(std::optional<base::Seconds> limit, const Asker& asker) : limit_(limit), asker_(asker) {}

  /// `is_excused` tells, while waiting, whether the time does not count; it may throw.
  base::FileLock acquire(const fs::path& file, Mode mode, const std::string& purpose,
                         const std::function<bool()>& is_excused) {
    std::string holder;
    Clock::time_point last = Clock::now();
    std::optional<base::FileLock> lock = base::FileLock::acquire(file, mode, purpose, [&] {
      if (is_excused()) {
        last = Clock::now();
        return true;
      }
      if (const auto now_held_by = base::FileLock::holder(file); now_held_by && *now_held_by != holder) {
        holder = *now_held_by;
        asker_.on_wait(fmt::format("waiting for {}, held by {}", file.filename().string(), holder));
      }
      waited_ += Clock::now() - std::exchange(last, Clock::now());
      return !limit_ || waited_ < *limit_;
    });
    if (!lock)
      throw Error(fmt::format("gave up on {} after {:.1f} s (--lock-wait); it is held by {}", file.string(),
                              waited_.count(), holder));
    return std::move(*lock);
  }

 private:
  std::optional<base::Seconds> limit_;
  const Asker& asker_;
  base::Seconds waited_{};
};

class Turns::Wait {
 public:
  Wait(Turns& turns, const Asker& asker)
      : turns_(turns), asker_(asker), patience_(turns.settings_.patience, asker) {}

  base::FileLock device(const std::string& lock) {
    return acquire(turns_.settings_.folder / lock, Mode::kExclusive, asker_.purpose, lock);
  }
  base::FileLock barrier(const std::string& purpose) {
    return acquire(turns_.barrier_, Mode::kExclusive, purpose, "");
  }
  base::FileLock machine(Mode mode) { return acquire(turns_.machine_, mode, "", ""); }

 private:
  base::FileLock acquire(const fs::path& file, Mode mode, const std::string& purpose,
                         const std::string& lock) {
    return patience_.acquire(file, mode, purpose, [&] {
      if (turns_.interrupt_.raised()) throw Error("interrupted");
      return turns_.is_ours(lock);
    });
  }

  Turns& turns_;
  const Asker& asker_;
  Patience patience_;
};

Turns::Turns(LockSettings settings, const fs::path& scratch, const base::Interrupt& interrupt)
    : settings_(std::move(settings)),
      machine_((base::environment(kInsideVariable) ? scratch : settings_.folder) / ".machine.lock"),
      barrier_(machine_.parent_path() / ".timing.lock"),
      interrupt_(interrupt) {}

/// Whether a turn of this run holds `lock`; for no name, whether any is out.
bool Turns::is_ours(const std::string& lock) {
  const std::scoped_lock guard(mutex_);
  return lock.empty() ? !out_.empty() : out_.contains(lock);
}

void Turns::book(Turn& turn, const std::string& lock) {
  const std::scoped_lock guard(mutex_);
  turn.bookkeeping = {nullptr, [this, place = out_.insert(lock)](void* /*nothing*/) {
                        const std::scoped_lock later_guard(mutex_);
                        out_.erase(place);
                      }};
}

Turn Turns::work(const std::string& lock, const Asker& asker) {
  Wait wait(*this, asker);
  Turn turn;
  if (!lock.empty()) turn.device.emplace(wait.device(lock));
  const base::FileLock barrier = wait.barrier("");
  turn.machine.emplace(wait.machine(Mode::kShared));
  book(turn, lock);
  return turn;
}

Turn Turns::quiet(const std::string& lock, const Asker& asker) {
  Wait wait(*this, asker);
  for (;;) {
    Turn turn;
    if (!lock.empty()) turn.device.emplace(wait.device(lock));
    const Clock::time_point started = Clock::now();
    const auto briefly = [&] {
      return Clock::now() - started < std::min(kLongestHoldUp, settings_.patience.value_or(kLongestHoldUp)) &&
             !interrupt_.raised();
    };
    if (auto barrier =
            base::FileLock::acquire(barrier_, Mode::kExclusive, "timing " + asker.purpose, briefly)) {
      turn.barrier.emplace(std::move(*barrier));
      if (auto machine = base::FileLock::acquire(machine_, Mode::kExclusive, "", briefly))
        turn.machine.emplace(std::move(*machine));
    }
    if (!turn.machine) {
      // The other way round: the machine first, and then the device only if it is free.
      turn.device.reset();
      if (!turn.barrier) turn.barrier.emplace(wait.barrier("timing " + asker.purpose));
      turn.machine.emplace(wait.machine(Mode::kExclusive));
      if (!lock.empty()) {
        auto device = base::FileLock::acquire(settings_.folder / lock, Mode::kExclusive, asker.purpose,
                                              [] { return false; });
        if (!device) continue;
        turn.device.emplace(std::move(*device));
      }
    }
    book(turn, lock);
    return turn;
  }
}

base::FileLock wait_for_lock(const fs::path& file, std::optional<base::Seconds> patience,
                             const Asker& asker) {
  return Patience(patience, asker).acquire(file, Mode::kExclusive, asker.purpose, [] { return false; });
}

}  // namespace twinproof::devices
