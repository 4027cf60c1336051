#include "analysis/timeline/loading.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/timeline/stretches.hpp"
#include "base/error.hpp"

namespace warpglass {
namespace {

template <class Item>
void sort_by_start(std::vector<Item>& items) {
  const auto start = [](const Item& item) { return item.time.start_ns; };
  if (!std::ranges::is_sorted(items, {}, start)) {
    std::ranges::stable_sort(items, {}, start);
  }
}

Interval clipped(Interval time, Interval to) {
  const auto clip = [&](int64_t ns) { return std::max(to.start_ns, std::min(ns, to.end_ns)); };
  return {clip(time.start_ns), clip(time.end_ns)};
}

class Loader {
 public:
  explicit Loader(const Database& report) : report_(report), catalog_(report) {
    narrow_to(read_part(report));
    if (timeline_.chosen) {
      catalog_.read_last_driving_calls(report);
    }
    reserve(count_stored_rows(report, "api_calls"),
            count_stored_rows(report, "kernels memory_ops"));
  }

  explicit Loader(const Stretch& stretch)
      : report_(stretch.report), stretch_(&stretch), catalog_(stretch.source.catalog()) {
    narrow_to(ReportPart{"", stretch.time, stretch.host_start_ns});
    const std::optional<ReportPart>& part = stretch.source.part();
    follows_stretch_ = !part || part->time.start_ns < stretch.time.start_ns;
    const int64_t events = stretch.source.count_within(timeline_.time);
    reserve(events, events);
  }

  Timeline load(const std::string& range) {
    load_events(range);
    mark_thread_births(timeline_, os_calls_);
    order_calls();
    load_targets();
    timeline_.link();
    if (stretch_ == nullptr) {
      load_sites(report_, timeline_);
    }
    load_host_activity(events(), catalog_.threads, std::move(os_calls_), timeline_);
    return std::move(timeline_);
  }

  Timeline load_launches(const std::string& range) {
    load_events(range);
    order_calls();
    timeline_.link();
    return std::move(timeline_);
  }

 private:
  EventSource events() const { return {report_, stretch_}; }

  void narrow_to(const std::optional<ReportPart>& part) {
    timeline_.chosen = part;
    if (part) {
      timeline_.time = {std::min(part->host_start_ns, part->time.start_ns), part->time.end_ns};
    }
  }

  void reserve(int64_t calls, int64_t ops) {
    constexpr int64_t kRoomForMarks = 1 << 16;
    timeline_.calls.reserve(calls + kRoomForMarks);
    timeline_.ops.reserve(ops);
  }

  void load_events(const std::string& range) {
    load_ranges();
    load_calls();
    load_ops();
    if (range.empty()) {
      forget_calls_beyond_the_end(timeline_);
      mark_whole_run(timeline_, catalog_.feeder, catalog_.last_driven_ns);
    } else {
      mark_range(timeline_, range);
      if (timeline_.analysed_spans.empty() && stretch_ == nullptr) {
        fail_to_find_range(report_, range);
      }
    }
  }

  void load_ranges() {
    IdMap types;
    const std::vector<int64_t> labels = load_range_types(events(), timeline_);
    for (Index type = 0; type < count_of(labels); ++type) {
      types.set(labels[type], type);
    }
    events().for_each("ranges", "thread_id, label_id", [&](const Batch& batch, size_t row) {
      const Index thread = catalog_.threads[batch.integer(row, 2)];
      const Index type = types[batch.integer(row, 3)];
      // NCCL may never end the range of a communicator's start, which then seems to hold the loop.
      if (thread != kNone && type != kNone &&
          !(batch.is_null(row, 1) && timeline_.range_types[type].domain == "NCCL")) {
        timeline_.threads[thread].ranges.push_back({time_at(batch, row, thread), type});
      }
    });
  }

  void load_calls() {
    events().for_each(
        "api_calls", "id, thread_id, name_id, stack_id", [&](const Batch& batch, size_t row) {
          const Index thread = catalog_.threads[batch.integer(row, 3)];
          const auto stack = static_cast<int32_t>(batch.integer(row, 5));
          const int64_t name_id = batch.integer(row, 4);
          if (thread == kNone) {
            return;
          }
          if (const Index type = catalog_.call_types[name_id]; type != kNone) {
            const int64_t id = batch.integer(row, 2);
            calls_.set(id, count_of(timeline_.calls));
            call_ids_ = {std::min(call_ids_.first, id), std::max(call_ids_.second, id)};
            timeline_.calls.push_back(
                {time_at(batch, row, thread), id, thread, type, kNone, stack});
          } else if (const Index name = catalog_.os_call_names[name_id]; name != kNone) {
            os_calls_.push_back(
                {{time_at(batch, row, thread), name, stack, catalog_.os_causes[name]}, thread});
          }
        });
    timeline_.has_os_calls = !os_calls_.empty();
  }

  // The columns are a start, a duration, an id, a stream and a call. Work that never finished has
  // no length: counting it as busy would be a guess.
  void add_op(const Batch& batch, size_t row, Index type, int64_t bytes = 0,
              int64_t profiler_ns = 0) {
    const Index stream = catalog_.streams[batch.integer(row, 3)];
    if (stream != kNone && type != kNone && !batch.is_null(row, 0)) {
      Interval time = interval_at(batch, row, 0);
      if (follows_stretch_ && time.start_ns < stretch_->time.start_ns) {
        timeline_.continued_ops.insert(batch.integer(row, 2));
      }
      const int64_t own_end_ns = time.end_ns;
      time.end_ns += profiler_ns;
      time = timeline_.chosen ? clipped(time, timeline_.chosen->time) : time;
      last_ns_ = std::max(last_ns_, time.end_ns);
      timeline_.ops.push_back(
          {time, batch.integer(row, 2), bytes, stream, type, calls_[batch.integer(row, 4, -1)]});
      timeline_.ops.back().profiler_ns = clipped({own_end_ns, time.end_ns}, time).length();
    }
  }

  void load_ops() {
    const std::string columns = "id, stream_id, api_call_id";
    events().for_each("kernels", columns + ", config_id, greatest(profiler_ns, 0)",
                      [&](const Batch& batch, size_t row) {
                        add_op(batch, row, catalog_.kernel_types[batch.integer(row, 5)], 0,
                               batch.integer(row, 6));
                      });
    events().for_each(
        "memory_ops", columns + ", bytes, kind, source_memory, target_memory",
        [&](const Batch& batch, size_t row) {
          add_op(batch, row,
                 catalog_.copy_type(batch.text(row, 6), batch.text(row, 7), batch.text(row, 8)),
                 batch.integer(row, 5));
        });
    const Index graph = catalog_.graph_type();
    events().for_each("graph_launches", columns,
                      [&](const Batch& batch, size_t row) { add_op(batch, row, graph); });
    sort_by_start(timeline_.ops);
    timeline_.time.end_ns = std::max(timeline_.time.end_ns, last_ns_);
  }

  // Sorts the calls, keeps the outermost that matter, and points everything at their new places.
  void order_calls() {
    std::vector<Call>& calls = timeline_.calls;
    std::vector<bool> has_ops(calls.size());
    for (const Op& op : timeline_.ops) {
      if (op.call != kNone) {
        has_ops[op.call] = true;
      }
    }
    for (Index call = 0; call < count_of(calls); ++call) {
      calls[call].range = call;  // Its old place, for now.
    }
    // A mark is before a call that starts with it, and an outer call before an inner one.
    const auto order = [](const Call& call) {
      return std::tuple(call.time.start_ns, call.type != Call::kMarkType, -call.time.end_ns,
                        call.range);
    };
    const auto unsorted = std::ranges::is_sorted_until(calls, {}, order);
    std::ranges::sort(unsorted, calls.end(), {}, order);
    std::ranges::inplace_merge(calls, unsorted, {}, order);
    places_.assign(calls.size(), kNone);
    std::vector<Index> latest(timeline_.threads.size(), kNone);
    Index kept = 0;
    for (Call call : calls) {
      const bool is_mark = call.type == Call::kMarkType;
      if (!is_mark && !has_ops[call.range] &&
          timeline_.type_of(call).category == CallCategory::kTrivial) {
        continue;
      }
      const Index outer = latest[call.thread];
      if (outer != kNone && call.time.start_ns < calls[outer].time.end_ns) {
        if (!is_mark && calls[outer].type != Call::kMarkType) {
          places_[call.range] = outer;
          continue;
        }
        call.time.start_ns = calls[outer].time.end_ns;
        call.time.end_ns = std::max(call.time.start_ns, call.time.end_ns);
      }
      places_[call.range] = latest[call.thread] = kept;
      calls[kept++] = call;
    }
    calls.resize(kept);
    for (Op& op : timeline_.ops) {
      op.call = op.call == kNone ? kNone : places_[op.call];
    }
    for (AnalysedSpan& analysed : timeline_.analysed_spans) {
      analysed.begin = places_[analysed.begin];
      analysed.end = places_[analysed.end];
    }
  }

  void load_targets() {
    const auto add = [&](const Batch& batch, size_t row) {
      const Index call = calls_[batch.integer(row, 0)];
      if (call != kNone && places_[call] != kNone) {
        timeline_.targets.push_back({places_[call], catalog_.streams[batch.integer(row, 1, -1)],
                                     batch.integer(row, 2, -1)});
      }
    };
    for_each_row(report_,
                 "SELECT api_call_id, stream_id, event FROM stored.call_targets "
                 "WHERE api_call_id BETWEEN $1 AND $2",
                 add, {call_ids_.first, call_ids_.second});
    std::ranges::stable_sort(timeline_.targets, {}, &CallTarget::call);
  }

  // What a thread never finished ends with its process.
  Interval time_at(const Batch& batch, size_t row, Index thread) {
    const HostProcess& process = timeline_.processes[timeline_.threads[thread].process];
    Interval time = interval_at(
        batch, row, std::min(process.end_ns.value_or(INT64_MAX), timeline_.time.end_ns));
    time = timeline_.chosen ? clipped(time, timeline_.time) : time;
    last_ns_ = std::max(last_ns_, time.end_ns);
    return time;
  }

  const Database& report_;
  const Stretch* stretch_ = nullptr;
  Catalog catalog_;
  bool follows_stretch_ = false;
  Timeline& timeline_ = catalog_.timeline;
  IdMap calls_;                // To their places as loaded.
  std::vector<Index> places_;  // From those to their places in the end.
  std::pair<int64_t, int64_t> call_ids_{INT64_MAX, INT64_MIN};  // The lowest and the highest.
  std::vector<OsCallSpan> os_calls_;
  int64_t last_ns_ = 0;
};

}  // namespace

Timeline load_timeline(const Database& report, const std::string& range) {
  return Loader(report).load(range);
}

Timeline load_timeline(const Stretch& stretch, const std::string& range) {
  return Loader(stretch).load(range);
}

Timeline load_launches(const Database& report) { return Loader(report).load_launches(""); }

Timeline load_launches(const Stretch& stretch, const std::string& range) {
  return Loader(stretch).load_launches(range);
}

}  // namespace warpglass
