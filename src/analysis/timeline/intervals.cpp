#include "analysis/timeline/intervals.hpp"

#include <algorithm>

#include "base/projections.hpp"

namespace warpglass {

// In place, since a run may have a hundred million.
IntervalSet::IntervalSet(std::vector<Interval> intervals) : intervals_(std::move(intervals)) {
  if (!std::ranges::is_sorted(intervals_, {}, &Interval::start_ns)) {
    std::ranges::sort(intervals_, {}, &Interval::start_ns);
  }
  size_t kept = 0;
  for (const Interval next : intervals_) {
    if (kept > 0 && next.start_ns <= intervals_[kept - 1].end_ns) {
      intervals_[kept - 1].end_ns = std::max(intervals_[kept - 1].end_ns, next.end_ns);
    } else if (next.length() > 0) {
      intervals_[kept++] = next;
    }
  }
  intervals_.resize(kept);
}

void IntervalSet::append(Interval interval) {
  if (interval.length() <= 0) {
    return;
  }
  if (!intervals_.empty() && interval.start_ns <= intervals_.back().end_ns) {
    intervals_.back().end_ns = std::max(intervals_.back().end_ns, interval.end_ns);
  } else {
    intervals_.push_back(interval);
  }
}

std::vector<Interval>::const_iterator IntervalSet::first_ending_after(int64_t time_ns) const {
  return std::ranges::upper_bound(intervals_, time_ns, {}, &Interval::end_ns);
}

int64_t IntervalSet::length() const { return sum_of(intervals_, &Interval::length); }

int64_t IntervalSet::length_within(Interval interval) const {
  int64_t total = 0;
  for (auto at = first_ending_after(interval.start_ns);
       at != intervals_.end() && at->start_ns < interval.end_ns; ++at) {
    total += shared_length(*at, interval);
  }
  return total;
}

bool IntervalSet::contains(int64_t time_ns) const {
  const auto at = first_ending_after(time_ns);
  return at != intervals_.end() && at->contains(time_ns);
}

int64_t IntervalSet::length_within(const IntervalSet& other) const {
  return sum_of(other.intervals_, [this](Interval interval) { return length_within(interval); });
}

IntervalSet IntervalSet::unite(const IntervalSet& other) const {
  IntervalSet both;
  both.reserve(intervals_.size() + other.intervals_.size());
  auto theirs = other.intervals_.begin();
  for (const Interval& ours : intervals_) {
    for (; theirs != other.intervals_.end() && theirs->start_ns < ours.start_ns; ++theirs) {
      both.append(*theirs);
    }
    both.append(ours);
  }
  for (; theirs != other.intervals_.end(); ++theirs) {
    both.append(*theirs);
  }
  return both;
}

IntervalSet IntervalSet::intersect(const IntervalSet& other) const {
  IntervalSet shared;
  shared.reserve(intervals_.size() + other.intervals_.size());
  auto ours = intervals_.begin();
  auto theirs = other.intervals_.begin();
  while (ours != intervals_.end() && theirs != other.intervals_.end()) {
    shared.append(
        {std::max(ours->start_ns, theirs->start_ns), std::min(ours->end_ns, theirs->end_ns)});
    ++(ours->end_ns < theirs->end_ns ? ours : theirs);
  }
  return shared;
}

IntervalSet IntervalSet::subtract(const IntervalSet& other) const {
  IntervalSet rest;
  rest.reserve(intervals_.size() + other.intervals_.size());
  auto theirs = other.intervals_.begin();
  for (Interval ours : intervals_) {
    for (; theirs != other.intervals_.end() && theirs->start_ns < ours.end_ns; ++theirs) {
      rest.append({ours.start_ns, theirs->start_ns});
      ours.start_ns = std::max(ours.start_ns, theirs->end_ns);
      if (theirs->end_ns > ours.end_ns) {
        break;
      }
    }
    rest.append(ours);
  }
  return rest;
}

}  // namespace warpglass
