// Puts the calls of a process's threads, which arrive a thread at a time, into one order.
#pragma once

#include <optional>
#include <vector>

#include "record/watch/usage.hpp"

namespace warpglass {

struct OpenDriverCall {
  uint32_t tid = 0;
  TextId name = 0;
  int64_t start_ns = 0;
};

class CallOrder {
 public:
  explicit CallOrder(const Texts& texts) : texts_(texts) {}

  void enter(uint32_t tid, TextId name, int64_t ns);
  void exit(uint32_t tid, TextId work, int64_t ns);
  // Some of the thread's records were lost.
  void skip(uint32_t tid);

  // The calls that ended before `ns`, by their ends. They are cut so that none overlap, and those
  // of threads that have never launched take no time: such a thread may wait all day beside a loop.
  std::vector<DriverCall> take_before(int64_t ns);
  // The same for the older half, if so many wait that their memory matters.
  std::vector<DriverCall> take_backlog();

  // Of those that began after `ns`.
  std::optional<OpenDriverCall> oldest_open_call(int64_t ns) const;
  bool is_open(const OpenDriverCall& call) const;

 private:
  struct Thread {
    std::optional<OpenDriverCall> open;
    int64_t last_ns = 0;
    bool has_launched = false;
    bool has_gap = false;
  };

  void sort_ended();

  const Texts& texts_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::vector<DriverCall> ended_;
  int64_t last_end_ns_ = 0;
  int64_t covered_ns_ = 0;
};

}  // namespace warpglass
