// A thread that runs tasks in the order given, while its owner prepares the next ones.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace warpglass {

// Once a task has thrown, no other is run, and `add` and `wait` throw the same. Tasks that have not
// begun when it is destroyed are dropped.
class BackgroundTasks {
 public:
  explicit BackgroundTasks(size_t most_waiting) : most_waiting_(most_waiting) {}

  // Blocks while too many are waiting. The first one starts the thread.
  void add(std::function<void()> task);
  void wait() { wait_for_fewer_than(1); }

 private:
  std::unique_lock<std::mutex> wait_for_fewer_than(size_t count);
  void run(const std::stop_token& stop);

  size_t most_waiting_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> tasks_;  // The first may be running.
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace warpglass
