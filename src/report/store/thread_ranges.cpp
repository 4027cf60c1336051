#include "report/store/thread_ranges.hpp"

#include <algorithm>

namespace warpglass {

ThreadRanges::ThreadRanges(ReportWriter& report, Id thread_id)
    : ranges_(report.table("ranges",
                           "id, start_ns, duration_ns, thread_id, label_id, parent_id, depth, "
                           "outer_scope_id, end_thread_id, payload")),
      links_(report.table("scope_links", "id, range_id, outer_scope_id")),
      last_id_(report.last_id("ranges")),
      thread_id_(thread_id) {}

Id ThreadRanges::open(int64_t start_ns, Id label_id, std::optional<int64_t> stack,
                      std::string payload) {
  // While the chain is broken, it is mended only if a call asks for it.
  const bool is_linked = linked_ == open_.size();
  const Id outer = is_linked && !open_.empty() ? open_.back().scope_id : 0;
  const Id id = ++last_id_;
  open_.push_back(
      {id, start_ns, label_id, stack, stack ? top(*stack) : Top{}, outer, id, std::move(payload)});
  linked_ += is_linked ? 1 : 0;
  return id;
}

void ThreadRanges::close(Id range_id, std::optional<int64_t> end_ns, Id end_thread_id) {
  const auto range = std::ranges::lower_bound(open_, range_id, {}, &Open::id);
  if (range == open_.end() || range->id != range_id) {
    return;
  }
  ranges_.add({range->id, range->start_ns, duration_of({range->start_ns, end_ns}), thread_id_,
               range->label_id, or_null(range->parent.id), range->parent.depth + 1,
               or_null(range->outer_scope_id),
               or_null(end_thread_id == thread_id_ ? 0 : end_thread_id), or_null(range->payload)});
  discard(range_id);
}

void ThreadRanges::discard(Id range_id) {
  const auto range = std::ranges::lower_bound(open_, range_id, {}, &Open::id);
  linked_ = std::min<size_t>(linked_, range - open_.begin());
  open_.erase(range);
}

void ThreadRanges::close_all(std::optional<int64_t> end_ns) {
  while (!open_.empty()) {
    close(open_.back().id, end_ns);
  }
}

ThreadRanges::Top ThreadRanges::top(int64_t stack) const {
  for (auto range = open_.rbegin(); range != open_.rend(); ++range) {
    if (range->stack == stack) {
      return {range->id, range->parent.depth + 1};
    }
  }
  return {};
}

Id ThreadRanges::scope_id() {
  for (; linked_ < open_.size(); ++linked_) {
    Open& range = open_[linked_];
    range.scope_id = ++last_id_;
    links_.add({range.scope_id, range.id, or_null(linked_ > 0 ? open_[linked_ - 1].scope_id : 0)});
  }
  return open_.empty() ? 0 : open_.back().scope_id;
}

}  // namespace warpglass
