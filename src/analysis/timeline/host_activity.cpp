// What each thread that uses the GPU did between its calls: evidence from OS calls, samples, ranges
// and the scheduler, flattened into spans that do not overlap.
#include <algorithm>

#include "analysis/timeline/loading.hpp"
#include "analysis/timeline/sampled_spans.hpp"
#include "base/error.hpp"
#include "base/name_words.hpp"
#include "base/projections.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// A longer sleep paces the program or stands for a client; a shorter one holds the GPU up.
constexpr int64_t kLongestStallingSleepNs = 250'000'000;
// A shorter range is an annotation between two launches, not a stage of work.
constexpr int64_t kShortestStageNs = 10'000;

using Layer = std::vector<HostSpan>;

// Adds the parts of `layer` that no span covers yet, and none before them in the layer.
void add_beneath(HostThread& thread, Layer layer) {
  const auto start = [](const HostSpan& span) { return span.time.start_ns; };
  std::ranges::stable_sort(layer, {}, start);
  Layer visible;
  int64_t reached_ns = INT64_MIN;
  for (HostSpan span : layer) {
    const int64_t end_ns = span.time.end_ns;
    span.time.start_ns = std::max(span.time.start_ns, reached_ns);
    reached_ns = std::max(reached_ns, end_ns);
    const auto keep_until = [&](int64_t until_ns) {
      if (until_ns > span.time.start_ns) {
        visible.push_back(span);
        visible.back().time.end_ns = until_ns;
      }
    };
    for (const HostSpan& above : spans_within(thread, span.time)) {
      keep_until(above.time.start_ns);
      span.time.start_ns = above.time.end_ns;
    }
    keep_until(end_ns);
  }
  const auto middle = thread.spans.insert(thread.spans.end(), visible.begin(), visible.end());
  std::ranges::inplace_merge(thread.spans, middle, {}, start);
}

class ActivityLoader {
 public:
  ActivityLoader(const EventSource& events, const IdMap& threads, Timeline& timeline)
      : events_(events),
        threads_(threads),
        timeline_(timeline),
        range_causes_(timeline.range_types.size()),
        range_names_(timeline.range_types.size(), kNone) {}

  void load(std::vector<OsCallSpan> os_calls) {
    load_samples();
    std::vector<Layer> layers(timeline_.threads.size());
    std::vector<Interval> reads;
    for (const OsCallSpan& call : os_calls) {
      if (call.span.cause == Cause::kIo && !timeline_.is_sleep(call.span.name)) {
        reads.push_back(call.span.time);
      }
    }
    reading_ = IntervalSet(std::move(reads));
    for (OsCallSpan& call : os_calls) {
      if (!timeline_.threads[call.thread].calls.empty()) {
        explain(call);
        layers[call.thread].push_back(call.span);
      }
    }
    os_calls = {};
    std::vector<Layer> preemptions = load_preemptions();
    std::vector<Layer> overheads = load_overheads();
    std::vector<Layer> sampled = sampled_spans(timeline_, add_name(""));
    for (Index index = 0; index < count_of(timeline_.threads); ++index) {
      HostThread& thread = timeline_.threads[index];
      if (!thread.calls.empty()) {
        add_beneath(thread, std::move(overheads[index]));
        add_beneath(thread, range_spans(thread, true));
        add_beneath(thread, std::move(layers[index]));
        add_beneath(thread, std::move(preemptions[index]));
        add_beneath(thread, std::move(sampled[index]));
        add_beneath(thread, range_spans(thread, false));
      }
    }
  }

 private:
  Index add_name(std::string name) {
    timeline_.span_names.push_back(std::move(name));
    return count_of(timeline_.span_names) - 1;
  }

  void load_samples() {
    const std::string within = events_.stretch == nullptr
                                   ? ""
                                   : text(" WHERE time_ns >= {} AND time_ns < {}",
                                          timeline_.time.start_ns, timeline_.time.end_ns);
    for_each_row(
        events_.report,
        "SELECT time_ns, weight_ns, thread_id, stack_id FROM stored.cpu_samples" + within,
        [&](const Batch& batch, size_t row) {
          constexpr int64_t kUsualWeightNs = 1'000'000;
          if (const Index thread = threads_[batch.integer(row, 2)]; thread != kNone) {
            timeline_.samples.push_back(
                {batch.integer(row, 0), static_cast<int32_t>(batch.integer(row, 1, kUsualWeightNs)),
                 thread, static_cast<int32_t>(batch.integer(row, 3))});
          }
        });
    std::ranges::stable_sort(timeline_.samples, {}, &CpuSample::time_ns);
  }

  bool others_drive_gpu(const OsCallSpan& wait) const {
    const auto start = [&](Index call) { return timeline_.calls[call].time.start_ns; };
    for (const Index other : timeline_.processes[timeline_.threads[wait.thread].process].threads) {
      const std::vector<Index>& calls = timeline_.threads[other].calls;
      for (auto call = std::ranges::lower_bound(calls, wait.span.time.start_ns, {}, start);
           other != wait.thread && call != calls.end() && start(*call) < wait.span.time.end_ns;
           ++call) {
        if (timeline_.drives_gpu(*call)) {
          return true;
        }
      }
    }
    return false;
  }

  // A wait says little until it is known what the program's other threads did meanwhile.
  void explain(OsCallSpan& call) const {
    HostSpan& span = call.span;
    const RepresentativeFrame* site = timeline_.site_of(span.stack);
    if (site != nullptr && site->cause && span.cause != Cause::kGil &&
        span.cause != Cause::kOtherRank) {
      span.is_elsewhere = span.cause == Cause::kOtherThread || span.cause == Cause::kRequests;
      span.cause = *site->cause;
      return;
    }
    if (timeline_.is_sleep(span.name) && span.time.length() > kLongestStallingSleepNs) {
      span.cause = Cause::kRequests;
    } else if (span.cause == Cause::kRequests ||
               (span.cause == Cause::kOtherThread && !others_drive_gpu(call))) {
      explain_by_workers(call);
    }
  }

  void explain_by_workers(OsCallSpan& call) const {
    HostSpan& span = call.span;
    int64_t here_ns = 0;
    int64_t in_other_processes_ns = 0;
    for (const CpuSample& sample : timeline_.samples_within(span.time)) {
      if (const RepresentativeFrame* site = timeline_.site_of(sample.stack);
          site != nullptr && site->is_own) {
        const bool is_here =
            timeline_.threads[sample.thread].process == timeline_.threads[call.thread].process;
        (is_here ? here_ns : in_other_processes_ns) += sample.weight_ns;
      }
    }
    const int64_t half_ns = span.time.length() / 2;
    const bool waits_for_thread = span.cause == Cause::kOtherThread;
    span.cause = in_other_processes_ns > half_ns         ? Cause::kLoader
                 : here_ns > half_ns && waits_for_thread ? Cause::kCpu
                 : reading_.length_within(span.time) > half_ns && waits_for_thread
                     ? Cause::kIo
                     : Cause::kRequests;
    span.is_elsewhere = true;
  }

  std::vector<Layer> load_preemptions() {
    std::vector<Interval> periods;
    for_each_row(
        events_.report,
        "SELECT start_ns, duration_ns FROM stored.cpu_throttling WHERE throttled_ns > 0",
        [&](const Batch& batch, size_t row) { periods.push_back(interval_at(batch, row, 0)); });
    const IntervalSet throttled(std::move(periods));
    const Index name = add_name("");
    std::vector<Layer> layers(timeline_.threads.size());
    events_.for_each(
        "thread_states", "thread_id",
        [&](const Batch& batch, size_t row) {
          const Interval time = interval_at(batch, row, 0);
          if (const Index thread = threads_[batch.integer(row, 2)]; thread != kNone) {
            const bool by_quota = throttled.length_within(time) > time.length() / 2;
            layers[thread].push_back(
                {time, name, 0, by_quota ? Cause::kCpuQuota : Cause::kPreempted});
          }
        },
        "state = 'preempted'");
    return layers;
  }

  // `diagnose` looks for steps before a launch returns. The end of a call that the program makes to
  // the driver itself has been recorded by then.
  void lengthen_call_before(const HostThread& thread, Interval search) {
    constexpr int64_t kSameCallNs = 100'000;
    const auto start_of = [&](Index call) { return timeline_.calls[call].time.start_ns; };
    const auto next = std::ranges::upper_bound(thread.calls, search.start_ns, {}, start_of);
    if (next == thread.calls.begin() ||
        (next != thread.calls.end() && start_of(*next) < search.end_ns)) {
      return;
    }
    Call& call = timeline_.calls[next[-1]];
    if (call.type != Call::kMarkType && search.start_ns - call.time.end_ns < kSameCallNs) {
      call.time.end_ns = std::max(call.time.end_ns, search.end_ns);
    }
  }

  std::vector<Layer> load_overheads() {
    const Index name = add_name("");
    std::vector<Layer> layers(timeline_.threads.size());
    events_.for_each(
        "overheads", "thread_id, (kind LIKE '%search for steps')::INTEGER",
        [&](const Batch& batch, size_t row) {
          if (const Index thread = threads_[batch.integer(row, 2)]; thread != kNone) {
            layers[thread].push_back({interval_at(batch, row, 0), name, 0, Cause::kProfiler});
            if (batch.integer(row, 3) != 0) {
              lengthen_call_before(timeline_.threads[thread], interval_at(batch, row, 0));
            }
          }
        },
        "regexp_matches(kind, "
        "'(?i)cupti|profil|flush|instrument|buffer.request|activity|TLS|chunk')");
    for (size_t thread = 0; thread < layers.size(); ++thread) {
      timeline_.threads[thread].profiler = IntervalSet(vector_of(layers[thread], &HostSpan::time));
    }
    return layers;
  }

  Cause cause_of_range(Index type) {
    std::optional<Cause>& cause = range_causes_[timeline_.range_types[type].family];
    if (!cause) {
      const std::string& name = timeline_.family_of(type);
      const bool is_compiler =
          has_word(name, "dynamo_timed *compil*") && !has_word(name, "*compiled*");
      cause = has_word(name, "*dataloader* iterator_get_next") ? Cause::kLoader
              : name.starts_with("MPI_")                       ? Cause::kOtherRank
              : is_compiler                                    ? Cause::kCompilation
                                                               : Cause::kCpu;
    }
    return *cause;
  }

  Index name_of_range(Index type) {
    Index& name = range_names_[timeline_.range_types[type].family];
    return name = name == kNone ? add_name(timeline_.family_of(type)) : name;
  }

  // The ranges whose names give a cause, or else the user's ranges that hold no work for the GPU.
  Layer range_spans(const HostThread& thread, bool with_cause) {
    Layer layer;
    auto next_call = thread.calls.begin();
    for (const Range& range : thread.ranges) {
      while (next_call != thread.calls.end() &&
             (timeline_.calls[*next_call].time.start_ns < range.time.start_ns ||
              !timeline_.drives_gpu(*next_call))) {
        ++next_call;
      }
      const bool is_idle = next_call == thread.calls.end() ||
                           timeline_.calls[*next_call].time.start_ns >= range.time.end_ns;
      const bool is_stage = is_idle && !timeline_.range_types[range.type].is_operator &&
                            range.time.length() >= kShortestStageNs;
      const Cause cause = cause_of_range(range.type);
      // A user's range that speaks of compiling and launches work is around the compiled code.
      const bool has_cause =
          cause != Cause::kCpu && (cause != Cause::kCompilation || is_idle ||
                                   timeline_.range_types[range.type].is_operator);
      if (with_cause ? has_cause : is_stage) {
        layer.push_back({range.time, name_of_range(range.type), 0, cause});
      }
    }
    return layer;
  }

  const EventSource& events_;
  const IdMap& threads_;
  Timeline& timeline_;
  IntervalSet reading_;  // While any thread was in a file call.
  // These two are by family, and worked out on first use.
  std::vector<std::optional<Cause>> range_causes_;
  std::vector<Index> range_names_;
};

}  // namespace

std::optional<Cause> cause_of_os_call(std::string_view name, std::string_view category) {
  struct Sort {
    Cause cause;
    std::string_view categories;
    std::string_view name_parts;  // For imported calls, which have no category.
  };
  constexpr Sort kSorts[] = {
      {Cause::kOtherRank, "mpi", "MPI_"},
      {Cause::kGil, "gil", "GIL"},
      {Cause::kLock, "lock", "mutex_ rwlock_ spin_lock"},
      {Cause::kRequests, "poll socket", "poll select accept recv"},
      {Cause::kOtherThread, "wait", "wait join futex"},
      {Cause::kIo, "file sleep", "read write open sync sleep fgets flush"},
  };
  for (const Sort& sort : kSorts) {
    for (const std::string& word :
         split(category.empty() ? sort.name_parts : sort.categories, ' ')) {
      const size_t from = name.starts_with("pthread_") ? 8 : 0;
      if (category.empty() ? name.find(word, from) != std::string::npos : category == word) {
        return sort.cause;
      }
    }
  }
  return std::nullopt;
}

void load_host_activity(const EventSource& events, const IdMap& threads,
                        std::vector<OsCallSpan> os_calls, Timeline& timeline) {
  ActivityLoader(events, threads, timeline).load(std::move(os_calls));
}

}  // namespace warpglass
