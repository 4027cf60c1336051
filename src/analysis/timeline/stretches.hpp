// A report with too many events to hold, read one stretch of time after another on several cores.
//
// A stretch holds the GPU work that overlaps it, and what the host did from the launch of that work
// on. The engine skips row groups by their earliest and latest start, so a stretch costs what its
// own events do. An event that began long before would spoil that, so one pass at the outset notes
// the few long ones, and they are asked for by their starts.
#pragma once

#include <functional>

#include "analysis/event_limit.hpp"
#include "analysis/timeline/catalog.hpp"
#include "base/words.hpp"

namespace warpglass {

class StretchedReport;

// For one thread at a time.
struct Stretch {
  Stretch(const StretchedReport& source, Interval time);

  const StretchedReport& source;
  Report report;  // A connection of its own, to all of the report.
  Interval time;
  int64_t host_start_ns = 0;  // A host that runs ahead launched its first work this early.
};

// Any thread may use it.
class StretchedReport {
 public:
  // It opens the file again, and needs `report` no longer. Of one that --steps or --time has
  // narrowed, it covers the time of that part.
  StretchedReport(const Report& report, EventLimit limit);

  // For the thread that made this, and for questions whose answers are small.
  const Report& report() const { return report_; }
  const Catalog& catalog() const { return catalog_; }
  const std::optional<ReportPart>& part() const { return part_; }
  int64_t stretch_events() const { return stretch_events_; }

  // In order. They cover the run, unless it is only sampled. A cut that falls among the `steps`
  // moves to where one starts, and so that each stretch has enough of them or none, if that is
  // near.
  std::vector<Interval> cut(std::span<const Step> steps = {}) const;

  // These three go by a sample of the events.
  int64_t count_within(Interval time) const;
  int64_t median_events(std::span<const Interval> times) const;
  Interval widen(Interval time, int64_t events_before, int64_t events_after) const;

  // Calls `read(index)` for each index under `count`, on as many cores as the limit allows. Its
  // results go to `take(index, result)`, one at a time and in order.
  // Stretches that were widened to hold enough steps give their `events_each`, and take fewer
  // cores.
  void for_each(size_t count, const auto& read, const auto& take, int64_t events_each = 0) const {
    run_in_order(count, events_each, [&](size_t index) {
      return [&, index, result = std::make_shared<decltype(read(index))>(read(index))] {
        take(index, std::move(*result));
      };
    });
  }

  // Each of the table's rows that the stretch holds meets just one of these.
  Words conditions(std::string_view table, const Stretch& stretch) const;

 private:
  friend struct Stretch;
  using Task = std::function<void()>;

  void survey(int64_t events);
  Words overlapping(std::string_view table, Interval time) const;
  int64_t find_host_start(const Database& report, Interval time) const;
  void run_in_order(size_t count, int64_t events_each,
                    const std::function<Task(size_t)>& prepare) const;

  EventLimit limit_;
  int64_t stretch_events_;
  Report report_;
  Catalog catalog_;
  std::optional<ReportPart> part_;
  Interval run_;

  int64_t stride_ = 1;                // One event in so many is in the two samples.
  std::vector<int64_t> starts_;       // In order, as is the next.
  std::vector<int64_t> host_starts_;  // Of calls and ranges.
  int64_t long_ns_ = 0;
  // By table, those that last longer than that. One that never finished ends at INT64_MAX.
  std::map<std::string_view, std::vector<Interval>> long_events_;
};

// Null where the report can be held at once.
std::unique_ptr<StretchedReport> stretch_if_large(const Report& report, EventLimit limit);

// A report, for queries over all of its events. A large one's file is opened again, with a limit on
// what the engine keeps of it.
class BoundedReport {
 public:
  // What becomes of a large report that --steps or --time has narrowed.
  enum class Part : uint8_t { kKept, kWidened };

  explicit BoundedReport(const Report& report, EventLimit limit = {}, Part part = Part::kKept);

  const Report& operator*() const { return reopened_ ? *reopened_ : given_; }
  const Report* operator->() const { return &**this; }

 private:
  const Report& given_;
  std::optional<Report> reopened_;
};

}  // namespace warpglass
