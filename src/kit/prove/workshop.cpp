#include "kit/prove/workshop.h"

#include <algorithm>
#include <map>

namespace twinproof::proof {
namespace {

/// Whether the strides are ones that a copy can have: forward, and with no two indices on one element unless
/// a stride is 0.
bool can_be_copied(const Shape& shape, const Shape& strides) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] < 0) return false;
    if (shape[axis] > 1 && strides[axis] > 0) axes.emplace_back(strides[axis], shape[axis]);
  }
  std::ranges::sort(axes);
  int64_t span = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride < span) return false;
    span += stride * (extent - 1);
  }
  return true;
}

}  // namespace

Blank blank_of(const TensorView& view) {
  const Shape strides = passes::strides_of(view);
  int64_t length = passes::count_of(view.shape) > 0 ? 1 : 0;
  for (size_t axis = 0; axis < strides.size() && length > 0; ++axis)
    length += strides[axis] * (view.shape[axis] - 1);
  return {view.type, view.shape, strides, 0, length, view.device, view.is_complex};
}

Blank packed_like(TensorView view) {
  view.strides.clear();
  return blank_of(view);
}

double distinct_bytes_of(const TensorView& view) {
  const Shape strides = passes::strides_of(view);
  double bytes = numeric::info_of(view.type).bytes;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    bytes *=
        static_cast<double>(strides[axis] == 0 ? std::min<int64_t>(view.shape[axis], 1) : view.shape[axis]);
  return std::min(bytes, static_cast<double>(passes::bytes_spanned_by(view).size()));
}

bool lies_in(const TensorView& part, const TensorView& whole) {
  const std::span<const std::byte> memory = passes::bytes_spanned_by(whole);
  const auto offset = reinterpret_cast<uintptr_t>(part.data) - reinterpret_cast<uintptr_t>(memory.data());
  return offset < memory.size() && part.device.describe() == whole.device.describe();
}

Workshop::Workshop(Subject& subject, passes::Places places, std::span<const Argument> arguments,
                   uint64_t seed)
    : subject_(subject), places_(std::move(places)), arguments_(arguments), seed_(seed) {
  for (const Argument& argument : arguments) {
    const TensorView& view = argument.array.view;
    const bool has_floats = compare::Tensor::of(view).count() > 0 && is_float(view.type);
    at(view).synchronize();
    if (has_floats && argument.role == Argument::Role::kFree) free_.push_back(profiles_.size());
    profiles_.push_back(has_floats ? compare::profile_of(at(view), view) : Profile{});
  }
}

Workshop Workshop::on_own_streams() const {
  Workshop other = *this;
  other.places_ = [places = places_](const DeviceRef& device) -> passes::Place& {
    return places({device.backend, device.index});
  };
  return other;
}

Values Workshop::given() const {
  Values values;
  for (const Argument& argument : arguments_) values.push_back(argument.array);
  return values;
}

uint64_t Workshop::seed_for(const std::string& use, uint64_t number) const {
  uint64_t seed = passes::scrambled(passes::scrambled(seed_) ^ number);
  for (const char letter : use) seed = passes::scrambled(seed ^ static_cast<uint8_t>(letter));
  return seed;
}

Blank Workshop::like(size_t argument) const {
  const TensorView& view = arguments_[argument].array.view;
  const Shape strides = passes::strides_of(view);
  if (!subject_.has_views() || !can_be_copied(view.shape, strides)) return packed_like(view);
  Blank blank = blank_of(view);
  blank.offset =
      static_cast<int64_t>(reinterpret_cast<uintptr_t>(view.data) % 16) / numeric::info_of(view.type).bytes;
  blank.length += blank.offset;
  return blank;
}

void Workshop::poison(const Array& array, const Blank& blank, uint8_t byte) const {
  if (count_of(array) == 0) return;
  const TensorView first(array.view.data, blank.type, {1});
  at(array.view)
      .start(passes::filling(passes::slice_of(first, 0, -blank.offset, blank.length),
                             byte * 0x0101010101010101ULL));
}

Array Workshop::copy(const TensorView& from, const Blank& blank, const Change& change,
                     uint8_t poison_byte) const {
  Array array = subject_.allocate(blank);
  if (blank.length != count_of(array)) poison(array, blank, poison_byte);
  at(from).start(passes::copying(from, array.view, change));
  // A framework without views has streams of its own, on which it may reuse memory that the copy still reads.
  if (!subject_.has_views()) at(from).finish();
  return array;
}

Values Workshop::changed(const Values& values, const Changes& changes, bool widens) const {
  Values fresh;
  for (size_t i = 0; i < values.size(); ++i) {
    Blank blank = like(i);
    const bool may_change = changes && is_float(blank.type) && arguments_[i].role != Argument::Role::kFixed;
    if (widens && is_float(blank.type)) blank.type = ElementType::kFp64;
    fresh.push_back(copy(values[i].view, blank, may_change ? changes(i) : Change{}));
  }
  return fresh;
}

Results Workshop::copies(const Results& results) const {
  Results fresh;
  for (const Result& result : results)
    fresh.push_back({result.name, copy(result.array.view, packed_like(result.array.view))});
  return fresh;
}

void Workshop::snapshot(const TensorView& from, const TensorView& to) const {
  constexpr int64_t kLastValues = 64;
  passes::Place& place = at(from);
  if (!from.device.is_host() || passes::count_of(from.shape) <= kLastValues) {
    place.run(passes::copying(from, to));
    return;
  }
  // The copy could follow just behind such a thread, so the last values are taken first.
  const auto end_of = [&](TensorView view) {
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      const int64_t length = axis + 1 < view.shape.size() ? 1 : std::min(view.shape[axis], kLastValues);
      view = passes::slice_of(view, axis, view.shape[axis] - length, length);
    }
    return view;
  };
  const TensorView end = end_of(from);
  const std::vector<std::byte> early = place.fetch(end);
  place.run(passes::copying(from, to));
  place.run(passes::copying({early.data(), end.type, end.shape}, end_of(to)));
}

std::shared_ptr<void> Workshop::memory(const DeviceRef& device, size_t bytes) const {
  // The framework's allocator has the device's free memory in its cache.
  const Array array = subject_.allocate(
      blank_of(TensorView(nullptr, ElementType::kFp64, {static_cast<int64_t>(bytes / 8 + 1)}).on(device)));
  return {array.owner, const_cast<void*>(array.view.data)};
}

int64_t Workshop::differing(const TensorView& expected, const TensorView& actual, double absolute,
                            double relative) const {
  const passes::Match match{{{passes::count_of(expected.shape)}},
                            passes::Operand(expected),
                            passes::Operand(actual),
                            absolute,
                            relative};
  return at(expected).run(match).sum(passes::Match::kDiffering);
}

bool Workshop::have_same_bits(const Results& one, const Results& other) const {
  return std::ranges::equal(one, other, [&](const Result& a, const Result& b) {
    const TensorView& view = a.array.view;
    return a.name == b.name && view.type == b.array.view.type && view.shape == b.array.view.shape &&
           view.device.describe() == b.array.view.device.describe() && differing(view, b.array.view) == 0;
  });
}

Results Workshop::call(const Call& call, const Values& values, devices::Meter* meter) const {
  std::map<std::string, DeviceRef> devices;
  const auto take_device_of = [&](const Array& array) {
    devices.emplace(array.view.device.describe(), array.view.device);
  };
  const auto wait = [&] {
    try {
      for (const auto& [name, device] : devices) places_(device).synchronize();
    } catch (const Error& error) {
      throw DeviceFault(error.what());
    }
  };
  std::ranges::for_each(values, take_device_of);
  wait();  // The call may use any stream.
  Results results;
  try {
    if (meter == nullptr) {
      results = subject_.call(call, values);
    } else {
      meter->measure(lane_of(call.callee), [&](const Timer& timer) {
        results = subject_.call({.callee = call.callee, .timer = timer}, values);
      });
    }
  } catch (const Error&) {
    wait();  // A framework reports a fault as it does a refusal.
    throw;
  }
  for (const Result& result : results) take_device_of(result.array);
  wait();
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (arguments_[i].is_output) results.push_back({arguments_[i].name, values[i]});
  }
  return results;
}

std::optional<std::string> Workshop::first_changed(const Values& before, const Values& after) const {
  for (size_t i = 0; i < before.size(); ++i) {
    if (!arguments_[i].is_output && differing(before[i].view, after[i].view) > 0) return arguments_[i].name;
  }
  return std::nullopt;
}

}  // namespace twinproof::proof
