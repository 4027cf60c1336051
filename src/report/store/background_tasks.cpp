#include "report/store/background_tasks.hpp"

namespace warpglass {

void BackgroundTasks::add(std::function<void()> task) {
  const auto lock = wait_for_fewer_than(most_waiting_);
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }
  tasks_.push_back(std::move(task));
  changed_.notify_all();
}

std::unique_lock<std::mutex> BackgroundTasks::wait_for_fewer_than(size_t count) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.size() < count || failure_; });
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return lock;
}

void BackgroundTasks::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!failure_ && changed_.wait(lock, stop, [&] { return !tasks_.empty(); }) &&
         !stop.stop_requested()) {
    const std::function<void()> task = std::move(tasks_.front());
    lock.unlock();
    std::exception_ptr failure;
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    tasks_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace warpglass
