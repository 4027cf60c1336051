// Turns the callback of one CUDA call on and off.
//
// A callback costs its call time even where it does nothing, so it should be off between windows.
// But if it goes off while a thread is inside the call, CUPTI misses that exit, and gives later
// work of the thread wrong correlation ids for good. So nobody turns it off from outside: a thread
// does as it leaves the call, and only if no two threads were ever seen inside at once. No lock is
// taken, since CUPTI may hold its own around a callback.
#pragma once

#include <cupti.h>

#include <atomic>

namespace warpglass {

class CallbackSwitch {
 public:
  void turn_on(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  // It goes off once the call has been made again, or has returned.
  void let_go() { is_wanted_ = false; }

  bool is_in_use() const { return threads_inside_ > 0; }

  void entered(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (++threads_inside_ > 1 && !is_shared_) [[unlikely]] {
      is_shared_ = true;
    }
    if (!is_on_) [[unlikely]] {
      set(true, domain, id);
    }
  }

  void left(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (--threads_inside_ == 0 && !is_wanted_ && !is_shared_) [[unlikely]] {
      turn_off(domain, id);
    }
  }

 private:
  void set(bool on, CUpti_CallbackDomain domain, CUpti_CallbackId id);
  void turn_off(CUpti_CallbackDomain domain, CUpti_CallbackId id);

  std::atomic<int32_t> threads_inside_;
  std::atomic<bool> is_wanted_;
  std::atomic<bool> is_shared_;
  std::atomic<bool> is_on_;
};

}  // namespace warpglass
