// Decodes a file's parts side by side, on a card's engines and on the cores, into the card's memory. It
// judges nothing itself: at the first doubt it says where the software decoder must take over.
#pragma once

#include <condition_variable>
#include <future>
#include <thread>

#include "kernels/modules/ffmpeg/cutter.h"
#include "kernels/modules/ffmpeg/frame_store.h"
#include "kernels/modules/ffmpeg/nvdec.h"

namespace twinproof::ffmpeg {

class PartedDecoder {
 public:
  /// Throws unless a frame is like the clip's first. Any thread may call it.
  using Check = std::function<void(const AVFrame&)>;

  struct Doubt {
    std::string reason;
    /// The next frame is so many after this cut.
    Cut cut;
    size_t frames = 0;
  };

  /// Throws with the reason if the clip cannot be decoded so, or would gain nothing.
  PartedDecoder(video::EncodedBytes bytes, const video::DeviceDecoding& offer, const video::Format& format,
                AVRational time_base, Check check);
  PartedDecoder(const PartedDecoder&) = delete;
  PartedDecoder& operator=(const PartedDecoder&) = delete;
  ~PartedDecoder();

  /// Returns nothing at the end, or when there is a doubt.
  std::optional<video::Input::Frame> next();
  const std::optional<Doubt>& doubt() const { return doubt_; }

 private:
  /// A new part goes to the cores, or to a dry run and from there to an engine.
  enum class Stage : uint8_t { kNew, kAwaitsEngine, kTaken };

  struct Work {
    Part part;
    /// It counts the frames of the parts before.
    size_t first = 0;
    std::vector<std::optional<video::Input::Frame>> frames;
    /// What the dry run says of each frame, and then of the part's end.
    std::vector<std::promise<void>> verdicts;
    std::vector<std::shared_future<void>> passed;
    Stage stage = Stage::kNew;
    bool is_parsed = false;
    bool is_over = false;
    std::string trouble;
  };

  bool cut_next();
  std::shared_ptr<Work> take_new_work(Stage stage, const std::function<bool()>& is_due);
  std::shared_ptr<Work> take_for_engine();
  bool attempt(Work& work, const std::function<void()>& decode);
  void serve_dry_runs();
  void serve_cores(bool is_always_due);
  void serve_engine();
  void decode_in_software(Work& work, int threads, const std::function<void(size_t, const AVFrame&)>& take);
  void decode_on_engine(Work& work, Nvdec& session, FrameStore::Writer& writer);
  void put(Work& work, size_t index, const std::function<video::Input::Frame()>& store);

  video::DeviceDecoding offer_;
  video::Format format_;
  AVRational time_base_;
  Check check_;
  FrameStore store_;
  /// No frame is stored further than this ahead of the reader.
  size_t window_ = 0;
  size_t most_parts_ = 0;
  /// So many parts may await an engine.
  int most_waiting_ = 0;

  /// Only the thread that has set `is_cutting_` uses these two.
  Cutter cutter_;
  size_t frames_cut_ = 0;

  std::mutex mutex_;
  std::condition_variable arrived_;  // for the reader
  std::condition_variable room_;     // for those who store frames
  std::condition_variable changed_;  // for those who take parts
  bool is_cutting_ = false;
  std::deque<std::shared_ptr<Work>> works_;
  bool has_all_works_ = false;
  size_t frames_read_ = 0;
  bool is_stopping_ = false;
  std::optional<Doubt> doubt_;
  std::vector<std::jthread> workers_;
};

}  // namespace twinproof::ffmpeg
