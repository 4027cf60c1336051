#include "record/recorder/loop_changes.hpp"

#include <cmath>
#include <utility>

#include "base/error.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
// Steps are counted whole, so a stretch needs several.
constexpr int64_t kLeastStretchSteps = 8;
// A shared host's pace wanders by a tenth or more by itself.
constexpr double kChangedPace = 1.25;
constexpr double kChangedWork = 1.3;
// A change must last this long, and this share of the time watched, to alter what the findings
// mean.
constexpr int64_t kLeastChangeNs = 2 * kSecond;
constexpr double kLeastChangeShare = 0.1;

double seconds(int64_t ns) { return static_cast<double>(ns) / kSecond; }

}  // namespace

LoopChanges::Kind LoopChanges::kind_of(int64_t ns, uint64_t launches, uint64_t steps) const {
  const double steps_by_launches = static_cast<double>(launches) / loop_.step_launches;
  if (steps_by_launches < 1) {
    return kPaused;
  }
  const auto whole_steps = static_cast<double>(steps);
  if (steps == 0 || steps_by_launches > kChangedWork * (whole_steps + 1) ||
      kChangedWork * steps_by_launches < whole_steps - 1) {
    return kOtherWork;
  }
  const double pace =
      static_cast<double>(ns) / steps_by_launches / static_cast<double>(loop_.step_ns);
  return pace > kChangedPace ? kSlower : kChangedPace * pace < 1 ? kFaster : kSame;
}

void LoopChanges::add(const LoopCounts& counts) {
  if (!last_) {
    last_ = counts;
  }
  const int64_t ns = counts.monotonic_ns - last_->monotonic_ns;
  if (ns < std::max(kSecond / 2, kLeastStretchSteps * loop_.step_ns)) {
    return;
  }
  const uint64_t steps = counts.steps - last_->steps;
  const Kind kind = kind_of(ns, counts.launches - last_->launches, steps);
  if (std::exchange(current_, kind) != kind) {
    current_start_ns_ = last_->monotonic_ns;
  }
  Total& total = totals_[kind];
  total.ns += ns;
  total.steps += steps;
  if (counts.monotonic_ns - current_start_ns_ > total.longest_ns) {
    total.longest_ns = counts.monotonic_ns - current_start_ns_;
    total.longest_start_ns = current_start_ns_;
  }
  last_ = counts;
}

std::vector<std::string> LoopChanges::sentences() const {
  int64_t watched_ns = 0;
  for (const Total& total : totals_) {
    watched_ns += total.ns;
  }
  std::vector<std::string> said;
  for (const Kind kind : {kOtherWork, kSlower, kFaster, kPaused}) {
    const Total& total = totals_[kind];
    if (total.ns < std::max<double>(kLeastChangeNs, kLeastChangeShare * watched_ns)) {
      continue;
    }
    const std::string change =
        kind == kOtherWork ? "the program was in another phase, with other kernels"
        : kind == kPaused
            ? "the program launched next to nothing"
            : text("a step was {}, {:.3g} ms and not {:.3g}", kind == kSlower ? "slower" : "faster",
                   1e3 * seconds(total.ns) / static_cast<double>(total.steps),
                   1e3 * seconds(loop_.step_ns));
    const double from_s = std::ceil(seconds(total.longest_start_ns - start_ns_));
    said.push_back(text(
        "The loop changed after it was traced: for {:.0f} s of the next {:.0f}, {}. To diagnose "
        "that part, add --delay {:.0f}.",
        seconds(total.ns), seconds(watched_ns), change, from_s));
  }
  return said;
}

}  // namespace warpglass
