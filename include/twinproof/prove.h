// Proving a twin against its reference, with no tolerance (docs/prove.md). `prove` chooses the inputs, lays
// them out and judges the results. A Subject makes the calls, in whatever framework the kernels are written
// for; the Python package has one for each of its frameworks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twinproof/compare.h"
#include "twinproof/rounding.h"
#include "twinproof/timing.h"

namespace twinproof {

/// A tensor of the subject's framework.
struct Array {
  TensorView view;
  /// The framework's own object, which keeps the memory.
  std::shared_ptr<void> owner;
};

/// Describes an array that is to be made, with any values.
struct Blank {
  ElementType type = ElementType::kFp32;
  std::vector<int64_t> shape;
  /// These are in elements, and none is negative.
  std::vector<int64_t> strides;
  /// The array's memory is one allocation of `length` elements, in which it starts at `offset`.
  int64_t offset = 0;
  int64_t length = 0;
  DeviceRef device;
  /// As in TensorView. The other members then count parts.
  bool is_complex = false;
};

struct Argument {
  enum class Role : uint8_t {
    kFree,
    kFixed,     // No probe changes its values.
    kGradient,  // It is the gradient of a result: probes renew it, and keep its size.
  };

  std::string name;
  Array array;
  Role role = Role::kFree;
  /// Whether the kernels write to it. It is then judged as a result.
  bool is_output = false;
};

struct Result {
  std::string name;
  Array array;
  /// A subject sets this if it returns a copy of a mere view, such as one of an argument.
  bool is_view = false;
};

struct Call {
  enum class Callee : uint8_t {
    kTwin,
    kReference,
    kTruth,  // Its float arguments are fp64, and it must compute in fp64 throughout.
    kAlsoRight,
  };

  Callee callee = Callee::kTwin;
  /// Which of the other right implementations is meant.
  size_t which = 0;
  /// If this is set, the subject should let it make the arrays that the twin allocates. It works out their
  /// `offset` and `length` itself.
  std::function<Array(const Blank&)> allocate = {};
  /// If this is above 0, the truth should move each value that it computes by a random share of about this
  /// size, and by a further share of its size or of 1, whichever is less. Unless `least_step` is 0, it should
  /// then round it to a multiple of that.
  double disturbance = 0;
  double extra_disturbance = 0;
  double least_step = 0;
  uint64_t seed = 0;
  /// The byte that fills what `allocate` makes.
  uint8_t poison = 0;
  /// If this is set, the call is timed. The subject should then run the function through it, and give the
  /// device no work of its own.
  Timer timer = {};
};

/// An array that a function holds, such as a weight.
struct Held {
  Array array;
  /// Whether a call may write to it. It is then put back after each timed call.
  bool may_change = false;
};

/// A Subject throws this when the function that it calls fails. Any other exception ends the proof.
class TWINPROOF_API CallFailed : public Error {
 public:
  CallFailed(const std::string& message, bool is_out_of_memory)
      : Error(message), is_out_of_memory_(is_out_of_memory) {}

  [[nodiscard]] bool is_out_of_memory() const { return is_out_of_memory_; }

 private:
  bool is_out_of_memory_;
};

/// A twin in a process of its own has crashed, or has broken a rule. The message is the verdict.
class TWINPROOF_API TwinFailed : public Error {
 public:
  using Error::Error;
};

class TWINPROOF_API Subject {
 public:
  virtual ~Subject() = default;

  virtual Array allocate(const Blank& blank) = 0;
  /// Takes an array for each argument. The results need not be complete on return.
  virtual std::vector<Result> call(const Call& call, std::span<const Array> arguments) = 0;

  /// Is told that an array which a call has seen holds new values.
  virtual void note_change(const Array& /*array*/) {}

  /// These three serve a timing. The first may return other valid arguments of the same shapes and types, and
  /// the last multiplies two matrices as fast as the framework can, which shows the device's limit.
  virtual std::vector<Array> new_arguments() { return {}; }
  virtual std::vector<Held> held(Call::Callee /*callee*/) { return {}; }
  virtual void multiply(const Array& /*left*/, const Array& /*right*/) {
    throw CallFailed("the subject has no matrix product", false);
  }

  /// Whether arrays may have any strides and offset, and be written to after a call has seen them.
  [[nodiscard]] virtual bool has_views() const { return true; }
  /// Whether it heeds Call::allocate, and Call::disturbance.
  [[nodiscard]] virtual bool can_guard() const { return false; }
  [[nodiscard]] virtual bool can_disturb() const { return false; }
  /// It is asked after the first call of the truth.
  [[nodiscard]] virtual Products products() const { return Products::kUnknown; }
};

class TwinProcess;

struct ProofOptions {
  uint64_t seed = 0;
  /// The twin may compute in this type, or in "tf32".
  std::string precision = {};
  /// The number of other right implementations, whose errors count as explained.
  size_t also_right = 0;
  bool is_deterministic = false;
  /// These hold names of probes. The given arguments are always judged.
  std::vector<std::string> without = {};
  std::vector<std::string> only = {};
  /// If this is set, a twin that has passed is timed beside the reference, and the timed calls are judged
  /// too. The caller should hold the device's lock.
  std::optional<TimingOptions> timing = {};
  /// If this is set, the twin's calls go to that process and not to the subject (twinproof/isolation.h).
  TwinProcess* process = nullptr;
  /// A timing then needs a second process, whose "twin" is the reference. A function that is called in a
  /// process which has just woken takes longer, so only this is fair.
  TwinProcess* reference_process = nullptr;
};

struct Proof {
  /// Its text is what `compare` would print, and `passed` is the verdict.
  Report report;
  /// The whole account, for people.
  std::string text;
  /// The probes that ran, and the one that failed.
  std::vector<std::string> probes;
  std::string failed_probe;
  /// The kinds of the patterns and causes that were found, such as "tail" or "truncation".
  std::vector<std::string> causes;
  /// What was left out, refused or not judged.
  std::vector<std::string> notes;
  /// The arguments of the call that failed.
  std::vector<Array> failing_arguments;
  std::optional<Timing> timing;
};

/// Changes none of the arguments. Throws Error if nothing could be judged.
[[nodiscard]] TWINPROOF_API Proof prove(Subject& subject, std::span<const Argument> arguments,
                                        const ProofOptions& options, OpenDevices& devices);

}  // namespace twinproof
