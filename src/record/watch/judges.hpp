// When a step is slow, and when the steps have drifted. Both learn what is usual from the loop
// itself, so a loop with uneven steps needs more to raise an alarm.
#pragma once

#include <deque>
#include <optional>

#include "record/watch/usage.hpp"

namespace warpglass {

class SlowStepJudge {
 public:
  // Whether it is slow against those before it.
  bool add(int64_t step_ns);

  // These are 0 until enough steps have been seen. Few steps take longer than the second.
  int64_t usual_ns() const { return usual_ns_; }
  int64_t long_ns() const { return long_ns_; }

 private:
  std::deque<int64_t> latest_ns_;
  size_t since_learning_ = 0;
  int64_t usual_ns_ = 0;
  int64_t long_ns_ = 0;
};

// A host that seldom waits runs ahead of its GPU, so one wait lasts for many steps' work. Such a
// step is judged with all those since the wait before.
class CatchUpJudge {
 public:
  // Whether the step is long only because the GPU had earlier ones to finish. `blocked_ns` is empty
  // if it did not wait.
  bool add(int64_t step_ns, std::optional<int64_t> blocked_ns);

 private:
  int64_t steps_ = 0;  // These two are since the last wait.
  int64_t steps_ns_ = 0;
  std::optional<int64_t> pace_ns_;  // Between the last two waits that were far apart.
};

// Some time of a loop, and its pace then.
struct Pace {
  Usage usage;
  double step_ns = 0;
};

struct Drift {
  Pace before;
  Pace now;
};

// Compares the latest blocks of steps with the first. After a drift, or once the loop has become
// faster, those latest are what later ones are held to.
class DriftJudge {
 public:
  // A block with a slow step is left out, since that has an alarm of its own.
  void add_step(int64_t step_ns, bool is_slow);
  // The usage of the time since the last call.
  std::optional<Drift> add_period(const Usage& usage);

 private:
  struct Block {
    Usage usage;
    int64_t steps = 0;
    int64_t steps_ns = 0;
    bool has_slow_step = false;

    double step_ns() const { return static_cast<double>(steps_ns) / static_cast<double>(steps); }
  };
  static Pace sum_of(const std::deque<Block>& blocks);
  std::optional<Drift> compare();

  // The first has only a part of its steps' calls.
  Block block_{.has_slow_step = true};
  std::deque<Block> first_;
  std::deque<Block> latest_;
};

}  // namespace warpglass
