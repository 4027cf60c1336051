#include "analysis/timeline/stretches.hpp"

#include <fmt/ranges.h>
#include <malloc.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "analysis/timeline/event_source.hpp"
#include "analysis/timeline/report_steps.hpp"
#include "analysis/timeline/step_finding.hpp"
#include "base/parallel.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"

namespace warpglass {
namespace {

// Smaller stretches spend their time on starting queries, and larger ones gain nothing.
constexpr int64_t kStretchEvents = 1'000'000;
// What a cut costs does not shrink with the stretch. Each begins with a host that may be a queue's
// thousand launches ahead, and must hold a few steps for their loop to be found at all. A lower
// limit would also save little beside the engine's own memory, so it is raised.
constexpr int64_t kLeastLimit = 1'000'000;
// A cut moves a gain by about one step's time, which is then 3% of the stretch's.
constexpr int64_t kLeastStepsAStretch = 32;
// However low the limit, since each takes some tens of milliseconds.
constexpr int64_t kMostStretches = 10'000;
constexpr int64_t kSampledStretches = 4;
// Stretches then differ in size by a few percent.
constexpr int64_t kSamplesAStretch = 512;
// An event is long from this part of a stretch's mean length.
constexpr int64_t kLongEventsAStretch = 32;
// For the blocks that each worker is reading, and for its joins.
constexpr int64_t kEngineBytesAWorker = 128 << 20;

struct EventTable {
  std::string_view name;
  bool is_host = false;
  bool counts = true;  // As one of the events that the limit is about.
};

constexpr EventTable kEventTables[] = {{"api_calls", true},       {"kernels"},
                                       {"ranges", true},          {"memory_ops"},
                                       {"graph_launches"},        {"thread_states", true, false},
                                       {"overheads", true, false}};

const EventTable& event_table(std::string_view name) {
  return *std::ranges::find(kEventTables, name, &EventTable::name);
}

// Tests lower the least limit, so as to cut small reports.
EventLimit raised(EventLimit limit) {
  const char* setting = std::getenv("WARPGLASS_LEAST_ANALYSIS_LIMIT");
  const int64_t least = setting != nullptr ? std::strtoll(setting, nullptr, 10) : kLeastLimit;
  limit.most_events = limit.only_samples ? limit.most_events : std::max(limit.most_events, least);
  return limit;
}

int64_t choose_stretch_events(EventLimit limit, int64_t events) {
  if (limit.only_samples) {
    return std::max<int64_t>(1, limit.most_events / kSampledStretches);
  }
  return std::max(std::min(kStretchEvents, limit.most_events / 2), events / kMostStretches + 1);
}

bool is_large(const Report& report, EventLimit limit) {
  return count_events(report) > raised(limit).most_events &&
         is_known(report.scalar("SELECT 1 FROM runs WHERE kind = 'timeline' LIMIT 1"));
}

int64_t count_workers(EventLimit limit, int64_t stretch_events) {
  return std::clamp<int64_t>(limit.most_events / stretch_events, 1,
                             static_cast<int64_t>(count_cores()));
}

int64_t engine_bytes(int64_t workers) { return kEngineBytesAWorker * (workers + 1); }

// By default each stretch's arrays go back to the system, and the next one faults them in again,
// which takes a fifth of the time.
class KeepFreedMemory {
 public:
  KeepFreedMemory() {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TOP_PAD, kThreadHeapBytes);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  }
  KeepFreedMemory(const KeepFreedMemory&) = delete;
  KeepFreedMemory& operator=(const KeepFreedMemory&) = delete;
  ~KeepFreedMemory() {
    mallopt(M_MMAP_MAX, kUsualMappings);
    mallopt(M_TOP_PAD, kUsualPadBytes);
    mallopt(M_TRIM_THRESHOLD, kThreadHeapBytes);
    malloc_trim(0);
  }

 private:
  // These are glibc's. It keeps a thread's empty heap only if the pad is as large.
  static constexpr int kThreadHeapBytes = 64 << 20;
  static constexpr int kUsualMappings = 65'536;
  static constexpr int kUsualPadBytes = 128 << 10;
};

ptrdiff_t place_of(const std::vector<int64_t>& starts, int64_t time_ns) {
  return std::ranges::lower_bound(starts, time_ns) - starts.begin();
}

// The edge between two steps that is nearest before `time_ns`. One that would leave fewer than
// `least` steps since the cut at `last_ns`, or until the loop's end, moves to there.
int64_t step_edge(std::span<const Step> steps, int64_t time_ns, int64_t last_ns, int64_t least) {
  const auto step = std::ranges::upper_bound(steps, time_ns, {}, &Step::end_ns);
  if (steps.empty() || time_ns < steps.front().start_ns) {
    return time_ns;
  }
  if (steps.end() - step < least) {
    return steps.back().end_ns;
  }
  const auto first = std::ranges::upper_bound(steps, last_ns, {}, &Step::end_ns);
  if (step - first < least) {
    return first == steps.begin() ? first->start_ns : last_ns;
  }
  return step->start_ns <= time_ns ? step->start_ns : step[-1].end_ns;
}

}  // namespace

Stretch::Stretch(const StretchedReport& source, Interval time)
    : source(source),
      report(source.report(), AnotherConnection()),
      time(time),
      host_start_ns(source.find_host_start(report, time)) {}

StretchedReport::StretchedReport(const Report& report, EventLimit limit)
    : limit_(raised(limit)),
      stretch_events_(choose_stretch_events(limit_, count_events(report))),
      report_(report.path(), EngineLimits{engine_bytes(count_workers(limit_, stretch_events_))}),
      catalog_(report_),
      part_(read_part(report)),
      run_(catalog_.timeline.time) {
  survey(count_events(report));
}

void StretchedReport::survey(int64_t events) {
  stride_ = std::max<int64_t>(1, stretch_events_ / kSamplesAStretch);
  long_ns_ = run_.length() / (events / stretch_events_ + 1) / kLongEventsAStretch;
  const Interval recorded = run_;
  const auto read = [&](size_t index) {
    const Report report(report_, AnotherConnection());
    if (index == std::size(kEventTables)) {
      catalog_.prepare_for_stretches(report);
      return std::vector<Row>();
    }
    const EventTable& table = kEventTables[index];
    return report
        .query(
            text("FROM (SELECT start_ns, duration_ns, {2} AND hash(start_ns) % $1::UBIGINT = 0 AS "
                 "is_sample, {1}_id "
                 "FROM stored.{0} WHERE start_ns NOTNULL) WHERE (is_sample OR start_ns < 0 OR "
                 "coalesce(duration_ns > least($2, $3 - start_ns), {3})) AND {1}_id IN "
                 "(SELECT id FROM {1}s WHERE run_id IN (SELECT id FROM timed_runs))",
                 table.name, table.is_host ? "thread" : "stream", table.counts, table.is_host),
            {stride_, long_ns_, recorded.end_ns})
        .rows;
  };
  for_each(std::size(kEventTables) + 1, read, [&](size_t index, const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      const EventTable& table = kEventTables[index];
      const Interval time{as_integer(row[0]), as_integer(row[0]) + as_integer(row[1])};
      if (table.counts) {
        run_ = hull(run_, time);
      }
      if (as_integer(row[2]) != 0) {
        starts_.push_back(time.start_ns);
        host_starts_.insert(host_starts_.end(), table.is_host ? 1 : 0, time.start_ns);
      }
      if (is_known(row[1]) ? time.length() > long_ns_ : table.is_host) {
        long_events_[table.name].push_back(
            {time.start_ns, is_known(row[1]) ? time.end_ns : INT64_MAX});
      }
    }
  });
  std::ranges::sort(starts_);
  std::ranges::sort(host_starts_);
}

int64_t StretchedReport::count_within(Interval time) const {
  return stride_ * (place_of(starts_, time.end_ns) - place_of(starts_, time.start_ns));
}

Interval StretchedReport::widen(Interval time, int64_t events_before, int64_t events_after) const {
  const ptrdiff_t first = place_of(starts_, time.start_ns) - events_before / stride_ - 1;
  const ptrdiff_t last = place_of(starts_, time.end_ns) + events_after / stride_ + 1;
  return {events_before == 0 ? time.start_ns
          : first < 0        ? run_.start_ns
                             : starts_[first],
          last < std::ssize(starts_) ? starts_[last] : run_.end_ns};
}

std::vector<Interval> StretchedReport::cut(std::span<const Step> steps) const {
  const Interval all = part_ ? part_->time : run_;
  const int64_t events = count_within(all);
  const int64_t count = std::max<int64_t>(1, (events + stretch_events_ - 1) / stretch_events_);
  // A few more steps may take as much memory as the default limit allows, but no more.
  const int64_t step_events =
      steps.empty() ? 1 : count_within(time_of(steps)) / std::ssize(steps) + 1;
  const int64_t spare_events =
      limit_.only_samples
          ? 0
          : std::max(limit_.most_events, kDefaultAnalysisLimit) / 2 - events / count;
  const int64_t least_steps =
      std::clamp<int64_t>(spare_events / step_events, 1, kLeastStepsAStretch);
  const int64_t reach = events / count / 2 + (least_steps - 1) * step_events;
  std::vector<int64_t> edges{all.start_ns};
  for (int64_t index = 1; index < count; ++index) {
    const int64_t even_ns =
        starts_[place_of(starts_, all.start_ns) + events * index / count / stride_];
    const int64_t edge_ns =
        std::clamp(step_edge(steps, even_ns, edges.back(), least_steps), edges.back(), all.end_ns);
    const bool is_near = std::abs(count_within({edge_ns, even_ns})) < reach;
    if (const int64_t cut_ns = is_near ? edge_ns : even_ns;
        edges.back() < cut_ns && cut_ns < all.end_ns) {
      edges.push_back(cut_ns);
    }
  }
  edges.push_back(all.end_ns);
  const int64_t made = std::ssize(edges) - 1;
  const int64_t read = limit_.only_samples ? std::min(made, kSampledStretches) : made;
  std::vector<Interval> times;
  for (int64_t at = 0; at < read; ++at) {
    const int64_t index = (2 * at + 1) * made / (2 * read);
    times.push_back({edges[index], edges[index + 1]});
  }
  return times;
}

Words StretchedReport::conditions(std::string_view table, const Stretch& stretch) const {
  return overlapping(table,
                     {event_table(table).is_host ? stretch.host_start_ns : stretch.time.start_ns,
                      stretch.time.end_ns});
}

Words StretchedReport::overlapping(std::string_view table, Interval time) const {
  const std::string reaches =
      text("(start_ns >= {0} OR coalesce(duration_ns > {0} - start_ns, {1}))", time.start_ns,
           event_table(table).is_host);
  const int64_t from_ns = time.start_ns - long_ns_;
  Words conditions = {
      text("start_ns >= {} AND start_ns < {} AND {}", from_ns, time.end_ns, reaches)};
  std::set<int64_t> earlier;
  if (const auto found = long_events_.find(table); found != long_events_.end()) {
    for (const Interval& event : found->second) {
      if (event.start_ns < from_ns && event.end_ns > time.start_ns) {
        earlier.insert(event.start_ns);
      }
    }
  }
  if (!earlier.empty()) {
    conditions.push_back(text("start_ns IN ({}) AND {}", fmt::join(earlier, ","), reaches));
  }
  return conditions;
}

// Each stream's first operation was launched before its others. A driver's queue is far shorter
// than a stretch, so no earlier launch is looked for.
int64_t StretchedReport::find_host_start(const Database& report, Interval time) const {
  constexpr int64_t kQueuedEvents = 50'000;
  const ptrdiff_t earliest =
      place_of(host_starts_, time.start_ns) - std::max(kQueuedEvents, stretch_events_) / stride_;
  Words ops;
  for (const EventTable& table : kEventTables) {
    for (const std::string& condition : table.is_host ? Words() : overlapping(table.name, time)) {
      ops.push_back(text("SELECT stream_id, start_ns, api_call_id FROM stored.{} WHERE {}",
                         table.name, condition));
    }
  }
  const Value start_ns =
      report.scalar(text("SELECT min(start_ns) FROM stored.api_calls WHERE start_ns >= $1 AND "
                         "start_ns < $2 AND id IN "
                         "(SELECT arg_min(api_call_id, start_ns) FROM ({}) GROUP BY stream_id)",
                         join(ops, " UNION ALL ")),
                    {earliest > 0 ? host_starts_[earliest] : run_.start_ns, time.start_ns});
  return is_known(start_ns) ? as_integer(start_ns) : time.start_ns;
}

int64_t StretchedReport::median_events(std::span<const Interval> times) const {
  return median(vector_of(times, [this](Interval time) { return count_within(time); }));
}

void StretchedReport::run_in_order(size_t count, int64_t events_each,
                                   const std::function<Task(size_t)>& prepare) const {
  const auto workers =
      static_cast<size_t>(count_workers(limit_, std::max(stretch_events_, events_each)));
  const KeepFreedMemory keeping;
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<size_t, Task> ready;
  size_t next = 0;
  bool has_failed = false;
  for_each_in_parallel(count, workers, [&](size_t index) {
    std::unique_lock lock(mutex);
    // Results that wait for their turn take memory too.
    advanced.wait(lock, [&] { return has_failed || index <= next + workers; });
    if (has_failed) {
      return;
    }
    lock.unlock();
    try {
      Task task = prepare(index);
      lock.lock();
      ready.emplace(index, std::move(task));
      while (const auto turn = ready.extract(next)) {
        lock.unlock();
        turn.mapped()();
        lock.lock();
        ++next;
        advanced.notify_all();
      }
    } catch (const std::exception&) {
      if (!lock.owns_lock()) {
        lock.lock();
      }
      has_failed = true;
      advanced.notify_all();
      throw;
    }
  });
}

std::unique_ptr<StretchedReport> stretch_if_large(const Report& report, EventLimit limit) {
  return is_large(report, limit) ? std::make_unique<StretchedReport>(report, limit) : nullptr;
}

BoundedReport::BoundedReport(const Report& report, EventLimit limit, Part part) : given_(report) {
  if (is_large(report, limit) && (part == Part::kWidened || !read_part(report))) {
    const int64_t workers = count_workers(limit, kStretchEvents);
    define_steps_view(
        reopened_.emplace(report.path(), EngineLimits{engine_bytes(workers), workers}));
  }
}

}  // namespace warpglass
