// The Workshop makes, copies and compares the subject's arrays for the other parts of a proof.
#pragma once

#include "devices/meter.h"
#include "kit/compare/core/tensor.h"
#include "kit/compare/rounding/envelope.h"
#include "twinproof/prove.h"

namespace twinproof::proof {

using compare::Profile;
using compare::Shape;
using passes::Change;

/// An array for each argument.
using Values = std::vector<Array>;
using Results = std::vector<Result>;

/// Says how the values of the argument with this number change.
using Changes = std::function<Change(size_t)>;

inline bool is_float(ElementType type) { return numeric::info_of(type).is_float(); }
inline int64_t count_of(const Array& array) { return passes::count_of(array.view.shape); }

/// Describes an array with the view's layout, which starts its allocation and ends it.
Blank blank_of(const TensorView& view);
Blank packed_like(TensorView view);

inline devices::Lane lane_of(Call::Callee callee) {
  return callee == Call::Callee::kTwin ? devices::Lane::kTwin : devices::Lane::kReference;
}

/// Counts the bytes of a view's elements, and those that repeat along an axis only once.
double distinct_bytes_of(const TensorView& view);
/// Whether the first element of `part` lies within the memory of `whole`.
bool lies_in(const TensorView& part, const TensorView& whole);

class Workshop {
 public:
  /// Throws for an argument that makes no sense.
  Workshop(Subject& subject, passes::Places places, std::span<const Argument> arguments, uint64_t seed);

  /// Returns a workshop whose passes run on each place's own stream, after all the device's work so far.
  Workshop on_own_streams() const;

  Subject& subject() const { return subject_; }
  passes::Place& at(const TensorView& view) const { return places_(view.device); }
  std::span<const Argument> arguments() const { return arguments_; }
  Values given() const;
  /// It is empty for an argument that holds no floats.
  const Profile& profile(size_t argument) const { return profiles_[argument]; }
  /// Returns the size of the argument's values, which is 1 if they are all zero.
  double scale(size_t argument) const {
    return profiles_[argument].typical > 0 ? profiles_[argument].typical : 1;
  }
  /// The arguments whose values probes may make larger or smaller.
  const std::vector<size_t>& free_arguments() const { return free_; }

  /// Returns a seed that depends only on the proof's and on these.
  uint64_t seed_for(const std::string& use, uint64_t number) const;

  /// Describes an array with the layout that the argument was given in, as far as the subject can make one.
  Blank like(size_t argument) const;
  /// Memory of the allocation that is no element gets `poison_byte` in each byte.
  Array copy(const TensorView& from, const Blank& blank, const Change& change = {},
             uint8_t poison_byte = 0xFF) const;
  void poison(const Array& array, const Blank& blank, uint8_t byte) const;
  /// Returns new arrays. Arguments that are fixed or hold no floats keep their values.
  Values changed(const Values& values, const Changes& changes, bool widens = false) const;
  Values copies(const Values& values, bool widens = false) const { return changed(values, {}, widens); }
  Results copies(const Results& results) const;
  /// Copies a result as it is now, even if a thread of the host is still filling it from its start.
  void snapshot(const TensorView& from, const TensorView& to) const;
  std::shared_ptr<void> memory(const DeviceRef& device, size_t bytes) const;

  /// Counts the elements that differ, as passes::Match does.
  int64_t differing(const TensorView& expected, const TensorView& actual, double absolute = 0,
                    double relative = 0) const;
  bool have_same_bits(const Results& one, const Results& other) const;

  /// Makes a call, waits for its work on every stream, and appends the arguments that are outputs to its
  /// results. Throws CallFailed also for a fault on the device. With a meter, the call is timed.
  Results call(const Call& call, const Values& values, devices::Meter* meter = nullptr) const;
  /// Returns the name of the first argument that is no output, and that `after` holds other bits of.
  std::optional<std::string> first_changed(const Values& before, const Values& after) const;

 private:
  Subject& subject_;
  passes::Places places_;
  std::span<const Argument> arguments_;
  uint64_t seed_;
  std::vector<Profile> profiles_;
  std::vector<size_t> free_;
};

/// A call left its device unusable, as an access outside all allocations does.
class DeviceFault : public CallFailed {
 public:
  explicit DeviceFault(const std::string& message) : CallFailed(message, false) {}
};

}  // namespace twinproof::proof
