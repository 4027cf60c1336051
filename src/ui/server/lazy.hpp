// A value that is made on first use, once, whichever threads ask. A failure is tried again.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace warpglass {

template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  const T& get() {
    if (!ready_) {
      const std::lock_guard lock(mutex_);
      if (!ready_) {
        value_.reset(new T(make_()));
        ready_ = true;
      }
    }
    return *value_;
  }

  bool is_ready() const { return ready_; }

 private:
  std::function<T()> make_;
  std::mutex mutex_;
  std::unique_ptr<T> value_;
  std::atomic<bool> ready_ = false;
};

}  // namespace warpglass
