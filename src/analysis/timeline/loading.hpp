// What the parts of load_timeline() share.
#pragma once

#include "analysis/timeline/event_source.hpp"
#include "analysis/timeline/id_map.hpp"

namespace warpglass {

// A start and a duration in the first two columns. What never finished lasts until `last_ns`.
inline Interval interval_at(const Batch& batch, size_t row, int64_t last_ns) {
  const int64_t start_ns = batch.integer(row, 0);
  return {start_ns, start_ns + std::max<int64_t>(0, batch.integer(row, 1, last_ns - start_ns))};
}

// A call of the operating system. One that waits has the cause kOtherThread until more is known.
struct OsCallSpan {
  HostSpan span;
  Index thread = 0;
};

// Fills in `range_types`, and returns the id of each one's label. Of a stretch, only those
// that it uses, since a program may give every range a label of its own.
std::vector<int64_t> load_range_types(const EventSource& events, Timeline& timeline);

[[noreturn]] void fail_to_find_range(const Database& report, const std::string& wanted);

// A host that runs ahead of its GPU has, when a recording or a part ends, made calls whose work
// lies beyond that. They become trivial, as they are not what the recorded work waited for.
void forget_calls_beyond_the_end(Timeline& timeline);

// These append marks to the calls, out of order. The first two also make the instances. The
// `feeder` and `last_driven_ns` are as in Catalog.
void mark_whole_run(Timeline& timeline, Index feeder, std::span<const int64_t> last_driven_ns);
void mark_range(Timeline& timeline, const std::string& wanted);
void mark_thread_births(Timeline& timeline, const std::vector<OsCallSpan>& os_calls);

// Empty for a call that does not block.
std::optional<Cause> cause_of_os_call(std::string_view name, std::string_view category);

void load_sites(const Database& report, Timeline& timeline);

// Fills in the samples, spans and profiler time of a timeline that is otherwise complete.
void load_host_activity(const EventSource& events, const IdMap& threads,
                        std::vector<OsCallSpan> os_calls, Timeline& timeline);

}  // namespace warpglass
