#include "kernels/modules/ffmpeg/parted_decoder.h"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/modules/ffmpeg/picture_decoder.h"

namespace twinproof::ffmpeg {
namespace {

/// The clips' frames may take this share of the memory that is free at the start.
constexpr size_t kMemoryShare = 4;
/// Beside so many, the cores take a part only while the dry runs leave them time, and none of HEVC,
/// whose dry runs keep them busy.
constexpr int kEnginesThatOutrunCores = 4;
/// Beyond those of the sessions and the dry runs, so that none waits for the reader to finish a part.
constexpr size_t kSpareParts = 3;
/// Below these, opening the sessions takes longer than they save.
constexpr int64_t kLeastPixels = int64_t{1280} * 720;
constexpr int64_t kLeastPixelsInAll = int64_t{3840} * 2160 * 450;
constexpr size_t kLeastParts = 3;

class PartPackets final : public Packets {
 public:
  explicit PartPackets(const Part& part) : part_(part) {}

  bool read(AVPacket& packet) override {
    av_packet_unref(&packet);
    if (next_ == part_.packets.size()) return false;
    check(av_packet_ref(&packet, part_.packets[next_++].get()), "keep a packet");
    return true;
  }

 private:
  const Part& part_;
  size_t next_ = 0;
};

}  // namespace

PartedDecoder::PartedDecoder(video::EncodedBytes bytes, const video::DeviceDecoding& offer,
                             const video::Format& format, AVRational time_base, Check check)
    : offer_(offer),
      format_(format),
      time_base_(time_base),
      check_(std::move(check)),
      store_(offer, format),
      window_(offer.device->free_bytes() / kMemoryShare / offer.clips / store_.frame_bytes()),
      cutter_(std::move(bytes)) {
  if (!offer.insists && format.size.area() < kLeastPixels) throw Error("its frames are too small to gain");
  const size_t least_frames = std::min<size_t>(kLeastPixelsInAll / format.size.area(), window_);
  if (!offer.insists && std::cmp_less(offer.most_frames, least_frames))
    throw Error("it is too short to gain");
  while (!offer.insists && (works_.size() < kLeastParts || frames_cut_ < least_frames)) {
    if (cut_next()) continue;
    const bool has_trouble = !works_.empty() && !works_.back()->trouble.empty();
    throw Error(has_trouble                  ? works_.back()->trouble
                : frames_cut_ < least_frames ? "it is too short to gain"
                                             : "it has too few key frames at which it can be cut");
  }
  const int engines = Nvdec::engines(*offer.device, cutter_.parameters().codec_id, format);
  const int sessions = numeric::ceil_div(engines, offer.clips);
  most_waiting_ = sessions + numeric::ceil_div(sessions, 2);
  most_parts_ = sessions + most_waiting_ + kSpareParts;
  const bool has_few_engines = engines < kEnginesThatOutrunCores;
  if (offer.threads > 0 && (has_few_engines || cutter_.parameters().codec_id == AV_CODEC_ID_H264))
    workers_.emplace_back([this, has_few_engines] { serve_cores(has_few_engines); });
  for (int i = 0; i < 2 * sessions; ++i) workers_.emplace_back([this] { serve_dry_runs(); });
  for (int i = 0; i < sessions; ++i) workers_.emplace_back([this] { serve_engine(); });
}

PartedDecoder::~PartedDecoder() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
  room_.notify_all();
}

/// What keeps the cutter from going on becomes a last part that has only its trouble.
bool PartedDecoder::cut_next() {
  if (has_all_works_) return false;
  bool is_last = true;
  auto work = std::make_shared<Work>(Work{.part = {cutter_.position()}, .first = frames_cut_});
  try {
    std::optional<Part> part = cutter_.next(window_);
    is_last = !part;
    if (part) work->part = std::move(*part);
  } catch (const std::exception& error) {
    work->trouble = error.what();
  }
  work->is_over = is_last;
  if (is_last) work->stage = Stage::kTaken;
  work->frames.resize(work->part.times.size());
  work->verdicts.resize(work->frames.size() + 1);
  for (std::promise<void>& verdict : work->verdicts) work->passed.push_back(verdict.get_future().share());
  frames_cut_ += work->frames.size();
  const std::scoped_lock lock(mutex_);
  works_.push_back(std::move(work));
  has_all_works_ = is_last;
  is_cutting_ = false;
  changed_.notify_all();
  arrived_.notify_all();
  return !is_last;
}

/// Waits until `is_due`, which is called under the lock.
std::shared_ptr<PartedDecoder::Work> PartedDecoder::take_new_work(Stage stage,
                                                                  const std::function<bool()>& is_due) {
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    const auto work = std::ranges::find(works_, Stage::kNew, &Work::stage);
    if (work == works_.end() && has_all_works_) break;
    if (work != works_.end() && is_due()) {
      (*work)->stage = stage;
      changed_.notify_all();
      return *work;
    }
    if (work != works_.end() || is_cutting_ || works_.size() >= most_parts_) {
      changed_.wait(lock);
      continue;
    }
    is_cutting_ = true;
    lock.unlock();
    cut_next();
    lock.lock();
  }
  return nullptr;
}

std::shared_ptr<PartedDecoder::Work> PartedDecoder::take_for_engine() {
  std::unique_lock lock(mutex_);
  for (; !is_stopping_; changed_.wait(lock)) {
    if (const auto work = std::ranges::find(works_, Stage::kAwaitsEngine, &Work::stage);
        work != works_.end()) {
      (*work)->stage = Stage::kTaken;
      changed_.notify_all();
      return *work;
    }
    if (has_all_works_ && std::ranges::count(works_, Stage::kNew, &Work::stage) == 0) break;
  }
  return nullptr;
}

bool PartedDecoder::attempt(Work& work, const std::function<void()>& decode) {
  std::string trouble;
  try {
    decode();
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  const std::scoped_lock lock(mutex_);
  work.trouble = trouble;
  work.is_over = true;
  arrived_.notify_all();
  return trouble.empty();
}

/// These run ahead of the engines, which would otherwise wait while each key frame is parsed.
void PartedDecoder::serve_dry_runs() {
  const auto is_due = [&] {
    return std::ranges::count(works_, Stage::kAwaitsEngine, &Work::stage) < most_waiting_;
  };
  while (const std::shared_ptr<Work> work = take_new_work(Stage::kAwaitsEngine, is_due)) {
    size_t next = 0;
    try {
      decode_in_software(*work, PictureDecoder::kDryRun, [&](size_t /*index*/, const AVFrame& /*frame*/) {
        if (const std::scoped_lock lock(mutex_); is_stopping_) throw Error("it was stopped");
        work->verdicts[next++].set_value();
      });
      work->verdicts.back().set_value();
    } catch (...) {
      work->verdicts[next].set_exception(std::current_exception());
    }
    const std::scoped_lock lock(mutex_);
    work->is_parsed = true;
    changed_.notify_all();
  }
}

void PartedDecoder::serve_cores(bool is_always_due) {
  const auto is_held_up = [](const auto& work) {
    return work->stage == Stage::kAwaitsEngine && work->is_parsed;
  };
  const auto is_due = [&] { return is_always_due || std::ranges::any_of(works_, is_held_up); };
  std::optional<FrameStore::Writer> writer;
  while (const std::shared_ptr<Work> work = take_new_work(Stage::kTaken, is_due)) {
    const auto decode = [&] {
      if (!writer) writer.emplace(store_);
      decode_in_software(*work, std::max(offer_.threads / offer_.clips, 1),
                         [&](size_t index, const AVFrame& frame) {
                           put(*work, index, [&] { return writer->upload(frame); });
                         });
    };
    if (!attempt(*work, decode)) return;
  }
}

void PartedDecoder::serve_engine() {
  std::optional<FrameStore::Writer> writer;
  std::optional<Nvdec> session;
  while (const std::shared_ptr<Work> work = take_for_engine()) {
    const auto decode = [&] {
      if (!writer) writer.emplace(store_);
      if (!session) session.emplace(*offer_.device, writer->stream(), cutter_.parameters(), format_);
      decode_on_engine(*work, *session, *writer);
    };
    if (!attempt(*work, decode)) return;
  }
}

void PartedDecoder::decode_in_software(Work& work, int threads,
                                       const std::function<void(size_t, const AVFrame&)>& take) {
  const AVCodecParameters& parameters = cutter_.parameters();
  const std::vector<int64_t>& times = work.part.times;
  PictureDecoder decoder(*avcodec_find_decoder(parameters.codec_id), parameters, time_base_, threads);
  PartPackets packets(work.part);
  for (size_t index = 0; index <= times.size(); ++index) {
    const Owned<AVFrame> frame = decoder.next(packets);
    if (!frame && index == times.size()) return;
    if (!frame || index == times.size() || frame->pts != times[index] ||
        frame->best_effort_timestamp != frame->pts)
      throw Error("its frames are not those that its timestamps promise");
    if (av_frame_get_side_data(frame.get(), AV_FRAME_DATA_FILM_GRAIN_PARAMS) != nullptr)
      throw Error("it has film grain, which only software adds");
    check_(*frame);
    take(index, *frame);
  }
}

/// The engine gets only packets that have passed the dry run.
void PartedDecoder::decode_on_engine(Work& work, Nvdec& session, FrameStore::Writer& writer) {
  const std::vector<int64_t>& times = work.part.times;
  std::set<int64_t> submitted;
  std::map<int64_t, video::Input::Frame> early;
  size_t frames_submitted = 0;
  size_t packets_submitted = 0;
  const auto submit_frames = [&](size_t end) {
    for (; frames_submitted < std::min(end, times.size()); ++frames_submitted) {
      work.passed[frames_submitted].get();
      while (!submitted.contains(times[frames_submitted])) {
        const AVPacket& packet = *work.part.packets.at(packets_submitted++);
        const bool is_shown = (packet.flags & AV_PKT_FLAG_DISCARD) == 0;
        if (is_shown) submitted.insert(packet.pts);
        session.submit(packet, [&, is_shown, time = packet.pts](const auto& luma, const auto& chroma) {
          if (is_shown) early[time] = writer.keep(luma, chroma);
        });
      }
    }
  };

  session.restart();
  for (size_t index = 0; index < times.size(); ++index) {
    put(work, index, [&] {
      submit_frames(index + 1 + Nvdec::kAhead);
      while (!early.contains(times[index])) session.lend_next();
      return std::move(early.extract(times[index]).mapped());
    });
  }
  work.passed.back().get();
}

/// No part is longer than the window, so the one that is being read never waits here.
void PartedDecoder::put(Work& work, size_t index, const std::function<video::Input::Frame()>& store) {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return is_stopping_ || work.first + index < frames_read_ + window_; });
  if (is_stopping_) throw Error("it was stopped");
  lock.unlock();
  video::Input::Frame frame = store();
  frame.time = static_cast<double>(work.part.times[index]) * av_q2d(time_base_);
  lock.lock();
  work.frames[index] = std::move(frame);
  if (work.first + index == frames_read_) arrived_.notify_all();
}

std::optional<video::Input::Frame> PartedDecoder::next() {
  std::unique_lock lock(mutex_);
  while (!works_.empty() || !has_all_works_) {
    Work* work = works_.empty() ? nullptr : works_.front().get();
    const size_t index = work == nullptr ? 0 : frames_read_ - work->first;
    if (work != nullptr && index < work->frames.size() && work->frames[index]) {
      ++frames_read_;
      if (frames_read_ + window_ <= works_.back()->first + works_.back()->frames.size()) room_.notify_all();
      return std::exchange(work->frames[index], std::nullopt);
    }
    if (work == nullptr || !work->is_over) {
      arrived_.wait(lock);
    } else if (work->trouble.empty()) {
      works_.pop_front();
      changed_.notify_all();
    } else {
      doubt_ = {work->trouble, work->part.start, index};
      break;
    }
  }
  return std::nullopt;
}

}  // namespace twinproof::ffmpeg
