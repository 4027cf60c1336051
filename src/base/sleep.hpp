// A pause that a request to stop cuts short.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace warpglass {

// False if a stop was requested, before or meanwhile.
template <class Count, class Unit>
bool sleep_unless_stopped(const std::stop_token& stop, std::chrono::duration<Count, Unit> time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time,
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace warpglass
