// The judge's end of one line. It holds the process at the other end to its limits.
#pragma once

#include "kit/isolate/line.h"
#include "kit/isolate/nursery.h"
#include "kit/prove/workshop.h"
#include "twinproof/isolation.h"

namespace twinproof::isolate {

/// Every call throws TwinFailed if the process ends, goes beyond a limit, or sends what makes no sense.
class RemoteTwin {
 public:
  /// The passes of `places` must run on the meter's stream.
  RemoteTwin(Nursery& nursery, const TwinLimits& limits, passes::Places places);
  RemoteTwin(const RemoteTwin&) = delete;
  RemoteTwin& operator=(const RemoteTwin&) = delete;
  ~RemoteTwin() { nursery_.end(); }

  void post(const std::string& text);
  std::string reply();

  base::Json ask(const base::Json& request);
  /// Makes a call on copies of the arguments, which were made from `blanks`, and copies back what it did to
  /// them.
  proof::Results call(const Call& call, std::span<const Array> arguments, const std::vector<Blank>& blanks,
                      Subject& allocator);
  /// Ends the batch of the process's meter, which must hold so many readings.
  devices::Batch end_batch(size_t calls);

 private:
  /// Turns whatever goes wrong on the line into a verdict.
  template <class Exchange>
  auto guard(Exchange exchange);
  base::Json receive();
  Blank checked(const Blank& blank) const;
  void keep_to_limits(double waited);

  Nursery& nursery_;
  TwinLimits limits_;
  Line line_;
  double waited_ = 0;
  std::chrono::steady_clock::time_point last_look_;
  /// The arguments of the last call.
  std::vector<std::weak_ptr<void>> last_;
};

}  // namespace twinproof::isolate
