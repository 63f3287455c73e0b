#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace twinproof::video {

/// A Pool lends things that are costly to make, such as a frame's memory, to any thread.
template <class T>
class Pool {
 public:
  explicit Pool(std::function<std::unique_ptr<T>()> make) : make_(std::move(make)) {}

  /// The thing comes back when its last owner lets go, which may be after the pool has ended.
  std::shared_ptr<T> borrow() const {
    std::unique_ptr<T> thing;
    if (const std::scoped_lock lock(shelf_->mutex); !shelf_->idle.empty()) {
      thing = std::move(shelf_->idle.back());
      shelf_->idle.pop_back();
    }
    if (!thing) thing = make_();
    return {thing.release(), [shelf = shelf_](T* returned) {
              const std::scoped_lock lock(shelf->mutex);
              shelf->idle.emplace_back(returned);
            }};
  }

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<std::unique_ptr<T>> idle;
  };

  std::function<std::unique_ptr<T>()> make_;
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

}  // namespace twinproof::video
