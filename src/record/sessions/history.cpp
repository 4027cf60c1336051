#include "record/sessions/history.hpp"

#include <zstd.h>

#include "base/error.hpp"

namespace warpglass {
namespace {

// The history is longer than asked by at most one segment.
constexpr int kSegments = 16;

}  // namespace

History::History(const FlightPlan& plan, const ClockRecord& before, const ClockRecord& now,
                 Ticks opened)
    : plan_(plan),
      open_work_(plan.range_limits_s, opened),
      first_clocks_(before),
      last_clocks_(now) {
  begin_segment(before, now, opened);
}

void History::begin_segment(const ClockRecord& before, const ClockRecord& now, Ticks start) {
  Segment& segment = segments_.emplace_back(now.monotonic_ns);
  segment.clocks_and_edge.add({}, before);
  segment.clocks_and_edge.add({}, now);
  segment.clocks_and_edge.add({}, WindowRecord{.opens = 1, .ticks = start});
  open_work_.repeat(segment.open_work, start);
}

void History::append(std::string_view batches, const ClockRecord& drained,
                     int64_t stalled_since_ns) {
  const auto passed_ns = static_cast<double>(drained.monotonic_ns - first_clocks_.monotonic_ns);
  const auto passed_ticks = static_cast<double>(drained.ticks - first_clocks_.ticks);
  open_work_.read(batches, closed_.value_or(drained.ticks),
                  passed_ns / std::max(passed_ticks, 1.0));

  scratch_.resize(std::max(scratch_.size(), ZSTD_compressBound(batches.size())));
  const size_t size =
      ZSTD_compress(scratch_.data(), scratch_.size(), batches.data(), batches.size(), -1);
  if (ZSTD_isError(size)) {
    throw std::bad_alloc();
  }
  Segment& newest = segments_.back();
  newest.blocks.emplace_back(scratch_.data(), size);
  newest.bytes += size;
  bytes_ += size;
  if (!closed_) {
    const auto age_s = static_cast<double>(drained.monotonic_ns - newest.start_ns) / 1e9;
    if (age_s >= plan_.seconds / kSegments || newest.bytes >= plan_.most_bytes / kSegments) {
      begin_segment(last_clocks_, drained, drained.ticks);
    }
    const auto longest_stall_ns = static_cast<int64_t>(1e9 * plan_.longest_stall_s);
    drop_old(std::clamp(stalled_since_ns, drained.monotonic_ns - longest_stall_ns,
                        drained.monotonic_ns));
  }
  last_clocks_ = drained;
}

void History::drop_old(int64_t now_ns) {
  while (segments_.size() > 1) {
    const bool is_old = static_cast<double>(now_ns - segments_[1].start_ns) / 1e9 >= plan_.seconds;
    if (!is_old && bytes_ <= plan_.most_bytes) {
      return;
    }
    is_cut_for_room_ = !is_old;
    bytes_ -= segments_.front().bytes;
    segments_.pop_front();
  }
}

bool History::write_to(JournalWriter& journal, const BatchBuffer& definitions) const {
  BatchBuffer start = segments_.front().clocks_and_edge;
  start.append(definitions);
  start.append(segments_.front().open_work);
  if (!alarm().empty()) {
    start.add({}, NoticeRecord{}, alarm());
  }
  if (is_cut_for_room_) {
    start.add({}, NoticeRecord{},
              text("The history is shorter than {} s, since it filled its {} MB. Raise "
                   "--keep-at-most, or record less with -t and -s.",
                   plan_.seconds, plan_.most_bytes / 1'000'000));
  }
  // Ingest forgets a process's texts at its end, so what is unfinished goes first.
  open_work_.list_unfinished(start, closed_.value_or(last_clocks_.ticks), definitions.bytes());
  if (!journal.append(start.bytes())) {
    return false;
  }
  std::string batches;
  for (const Segment& segment : segments_) {
    for (const std::string& block : segment.blocks) {
      batches.resize(ZSTD_getFrameContentSize(block.data(), block.size()));
      ZSTD_decompress(batches.data(), batches.size(), block.data(), block.size());
      if (!journal.append(batches)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace warpglass
