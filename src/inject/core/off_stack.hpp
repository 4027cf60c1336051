// Room for what is too large for the program's stack. A thread may have 16 KB, of which glibc takes
// a quarter, and a signal handler or a coroutine less. Thread-local storage would not help, since
// it is cut out of the same stack. Nor would a stack of our own: the program's signal handlers
// would run on it, or be started over their own frames on an alternate stack.
//
// It takes no lock and makes no system call, so it is safe in a signal handler, inside an allocator
// and after vfork.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace warpglass {

// One of a fixed number of T, as its last user left it. False if all are in use.
template <class T>
class OffStack {
 public:
  OffStack() {
    // Threads' stacks lie apart, so each mostly finds the slot that it had before, in its cache.
    const uint64_t first = (reinterpret_cast<uint64_t>(this) >> 16) * 0x9e3779b97f4a7c15 >> 32;
    for (size_t step = 0; step < kSlots && slot_ == nullptr; ++step) {
      Slot& slot = slots[(first + step) % kSlots];
      slot_ = slot.is_taken.exchange(true, std::memory_order_acquire) ? nullptr : &slot;
    }
  }
  OffStack(const OffStack&) = delete;
  OffStack& operator=(const OffStack&) = delete;
  ~OffStack() {
    if (slot_ != nullptr) {
      slot_->is_taken.store(false, std::memory_order_release);
    }
  }

  explicit operator bool() const { return slot_ != nullptr; }
  T& operator*() const { return slot_->value; }
  T* operator->() const { return &slot_->value; }

 private:
  // A slot is held for microseconds, so this many serve any number of threads.
  static constexpr size_t kSlots = 256;

  struct alignas(64) Slot {
    std::atomic<bool> is_taken;
    T value;
  };
  static inline constinit Slot slots[kSlots]{};

  Slot* slot_ = nullptr;
};

}  // namespace warpglass
