#include "kernels/video/io/shared_input.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

namespace twinproof::video {
namespace {

constexpr size_t kMostFramesApart = 16;

struct Sharing {
  struct Reader {
    size_t position = 0;
    bool has_spoken = false;
    std::optional<DeviceDecoding> offer;
  };

  std::unique_ptr<Input> input;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<size_t, Reader> readers;
  /// These are the frames from `first` on, which some reader has yet to take.
  std::deque<Input::Frame> frames;
  size_t first = 0;
  bool is_being_read = false;
  bool has_ended = false;
  std::exception_ptr error;

  std::optional<Input::Frame> next(size_t id) {
    std::unique_lock lock(mutex);
    size_t& position = readers.at(id).position;
    while (position == first + frames.size() && !has_ended) {
      const bool all_have_spoken = std::ranges::all_of(readers, [](auto& r) { return r.second.has_spoken; });
      all_have_spoken && !is_being_read && frames.size() < kMostFramesApart ? read_one(lock)
                                                                            : changed.wait(lock);
    }
    if (position == first + frames.size()) {
      if (error) std::rethrow_exception(error);
      return std::nullopt;
    }
    Input::Frame frame = frames[position++ - first];
    forget_passed_frames();
    return frame;
  }

  void read_one(std::unique_lock<std::mutex>& lock) {
    const bool is_first = first + frames.size() == 0;
    const std::optional<DeviceDecoding> offer = is_first ? common_offer() : std::nullopt;
    is_being_read = true;
    lock.unlock();
    std::optional<Input::Frame> frame;
    std::exception_ptr thrown;
    try {
      if (is_first) input->decode_on(offer);
      frame = input->next_kept();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    is_being_read = false;
    error = thrown;
    has_ended = !frame;
    if (frame) frames.push_back(std::move(*frame));
    changed.notify_all();
  }

  std::optional<DeviceDecoding> common_offer() const {
    std::optional<DeviceDecoding> common = readers.begin()->second.offer;
    for (const auto& [id, reader] : readers) {
      if (!common || !reader.offer) return std::nullopt;
      common->planes |= reader.offer->planes;
    }
    return common;
  }

  void forget_passed_frames() {
    const auto has_passed = [&](const auto& reader) { return reader.second.position > first; };
    for (; !frames.empty() && std::ranges::all_of(readers, has_passed); ++first) {
      frames.pop_front();
      changed.notify_all();
    }
  }
};

class SharedInput final : public Input {
 public:
  SharedInput(std::shared_ptr<Sharing> sharing, size_t id)
      : Input(sharing->input->name()), sharing_(std::move(sharing)), id_(id) {
    header_ = sharing_->input->header();
    sharing_->readers[id_] = {};
  }
  SharedInput(const SharedInput&) = delete;
  SharedInput& operator=(const SharedInput&) = delete;

  ~SharedInput() override {
    const std::scoped_lock lock(sharing_->mutex);
    sharing_->readers.erase(id_);
    sharing_->forget_passed_frames();
    sharing_->changed.notify_all();
  }

  void decode_on(const std::optional<DeviceDecoding>& offer) override {
    const std::scoped_lock lock(sharing_->mutex);
    sharing_->readers.at(id_) = {.has_spoken = true, .offer = offer};
    sharing_->changed.notify_all();
  }

  std::string decoding_path() const override {
    std::unique_lock lock(sharing_->mutex);
    sharing_->changed.wait(lock, [&] { return !sharing_->is_being_read; });
    return sharing_->input->decoding_path();
  }

  std::optional<int64_t> most_frames() const override { return sharing_->input->most_frames(); }
  std::optional<Extent> extent() const override { return sharing_->input->extent(); }
  void check_length(std::optional<int64_t> frames) const override { sharing_->input->check_length(frames); }
  std::optional<Frame> next(const PlaneTargets& /*targets*/) override { return sharing_->next(id_); }
  void load(const Frame& frame, const PlaneTargets& targets) const override {
    sharing_->input->load(frame, targets);
  }

 private:
  std::shared_ptr<Sharing> sharing_;
  size_t id_;
};

}  // namespace

std::vector<std::unique_ptr<Input>> share(std::unique_ptr<Input> input, size_t count) {
  const auto sharing = std::make_shared<Sharing>();
  sharing->input = std::move(input);
  std::vector<std::unique_ptr<Input>> inputs(count);
  for (size_t id = 0; id < count; ++id) inputs[id] = std::make_unique<SharedInput>(sharing, id);
  return inputs;
}

}  // namespace twinproof::video
