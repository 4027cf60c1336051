// Rules about how a program uses CUDA.
#include <algorithm>
#include <numeric>

#include "analysis/predict/fixes.hpp"
#include "analysis/rules/rules.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"
#include "base/units.hpp"

namespace warpglass {
namespace {

// With more of its copy time hidden than this, a program already overlaps.
constexpr double kOverlappingShare = 0.25;
// A GPU that waits for launches less than this is not held back by them.
constexpr double kLaunchBoundShare = 0.1;

struct Tally {
  int64_t count = 0;
  int64_t call_ns = 0;
  int64_t gpu_ns = 0;
  int64_t bytes = 0;
  Place place;

  double mean(int64_t total) const { return static_cast<double>(total) / count; }
};

Tally tally(const RuleInput& input, const std::vector<Index>& calls) {
  Tally sum{std::ssize(calls)};
  for (const Index call : calls) {
    sum.call_ns += input.timeline.calls[call].time.length();
    for (const Index op : input.timeline.ops_of(call)) {
      sum.gpu_ns += input.timeline.ops[op].time.length();
      sum.bytes += input.timeline.ops[op].bytes;
    }
  }
  sum.place = place_of(input, calls);
  return sum;
}

Proposal propose(const RuleInput& input, const Tally& sum, Finding finding, std::string assumes,
                 Fix fix) {
  const Call& example = input.timeline.calls[sum.place.example];
  finding.subject = sum.place.subject();
  finding.location = sum.place.location;
  finding.detail += !sum.place.location && !sum.place.function.empty() ? kHostLineHint : "";
  finding.evidence.insert(finding.evidence.begin(),
                          {{"calls", sum.count, ""}, {"time in calls", sum.call_ns, "ns"}});
  return {{.finding = std::move(finding),
           .assumes = std::move(assumes),
           .moment = example.time,
           .event = EventId{false, example.id}},
          std::move(fix)};
}

bool is_framework(const RuleInput& input, const Tally& sum) {
  const Timeline& timeline = input.timeline;
  return timeline.processes[timeline.process_of(timeline.calls[sum.place.example])].is_framework;
}

bool has_room(const RuleInput& input) {
  return input.share(input.total.idle_ns + input.total.copy_ns) >= kLeastSign;
}

std::optional<Proposal> needless_sync(const RuleInput& input) {
  const std::vector<Index> waits = input.calls_with(Role::kNeedlessWait);
  if (waits.size() < kLeastRepeats) {
    return std::nullopt;
  }
  const Tally sum = tally(input, waits);
  const int64_t idle_ns = input.blame(Cause::kSync).idle_ns;
  return propose(
      input, sum,
      {.rule = "needless-sync",
       .title = "Waiting for the GPU again and again",
       .detail = text(
           "{} waits such as {}{}, and no result is copied back. The CPU and the GPU take turns.",
           format_count(sum.count), sum.place.call, sum.place.phrase()),
       .advice = "Remove the call, or wait only where a result is needed.",
       .evidence = {{"idle after waits", idle_ns, "ns"}}},
      "the CPU reads no mapped or managed memory after these waits",
      [&input](Costs& costs) { remove_calls(input, Role::kNeedlessWait, costs); });
}

std::optional<Proposal> readback_in_loop(const RuleInput& input) {
  const std::vector<Index> copies = input.calls_with(Role::kReadback);
  if (copies.size() < kLeastRepeats) {
    return std::nullopt;
  }
  const Tally sum = tally(input, copies);
  return propose(
      input, sum,
      {.rule = "readback-in-loop",
       .title = "Reading results back inside the loop",
       .detail =
           text("{} copies to the host of about {} each{}, and the CPU waits for every one.",
                format_count(sum.count), format_bytes(sum.mean(sum.bytes)), sum.place.phrase()),
       .advice =
           is_framework(input, sum)
               ? "Keep the value on the GPU and read it every so many steps. Look for .item(), "
                 ".cpu(), print, and conditions on a tensor."
               : "Keep the value on the GPU, and read it every so many steps or one step late.",
       .evidence = {{"bytes", sum.bytes, "byte"}}},
      "the next step does not need the value on the CPU",
      [&input](Costs& costs) { remove_calls(input, Role::kReadback, costs); });
}

std::optional<Proposal> pageable_copy(const RuleInput& input) {
  const std::vector<Index> copies = input.calls_with(Role::kPageableCopy);
  if (copies.empty()) {
    return std::nullopt;
  }
  const Tally sum = tally(input, copies);
  const double rate = 1e9 * sum.bytes / std::max<int64_t>({1, sum.gpu_ns});
  const double pinned_rate = pinned_bytes_per_second(input.timeline);
  const bool are_small = sum.mean(sum.bytes) <= kSmallCopyBytes;
  return propose(
      input, sum,
      {.rule = "pageable-copy",
       .title = "Copies from or to pageable memory",
       .detail = text("{}{} moved {}{}.", format_counted(sum.count, "copy", "copies"),
                      sum.place.phrase(), format_bytes(sum.bytes),
                      are_small ? ". They are small, but each makes the thread wait for the GPU"
                                : text(" in {}, at {}/s, while the calling thread waited",
                                       format_duration(sum.gpu_ns), format_bytes(rate))),
       .advice = is_framework(input, sum)
                     ? "Pin the host memory (pin_memory=True) and copy with non_blocking=True."
                     : "Pin the host memory, with cudaMallocHost or cudaHostRegister.",
       .evidence = {{"bytes", sum.bytes, "byte"},
                    {"rate", rate, "byte/s"},
                    {"pinned rate", pinned_rate, "byte/s"}}},
      are_small ? "the memory is pinned once, beforehand"
                : text("pinned copies move {}/s, and the memory is pinned once, beforehand",
                       format_bytes(pinned_rate)),
      [&input](Costs& costs) { pin_copies(input, costs); });
}

std::optional<Proposal> no_overlap(const RuleInput& input) {
  const std::vector<Index> copies = input.calls_with(Role::kPinnedCopy);
  const TimeSplit& total = input.total;
  if (copies.size() < kLeastRepeats || input.share(total.copy_ns) < kLeastSign ||
      total.overlap_ns > kOverlappingShare * (total.copy_ns + total.overlap_ns)) {
    return std::nullopt;
  }
  const Tally sum = tally(input, copies);
  return propose(
      input, sum,
      {.rule = "no-overlap",
       .title = "Copies and kernels run one after another",
       .detail = text("{} copies{} take {} of the time, and no kernel runs beside them.",
                      format_count(sum.count), sum.place.phrase(), input.percent(total.copy_ns)),
       .advice =
           "Copy asynchronously in streams other than the default one, so that the next chunk "
           "moves while this one is computed.",
       .evidence = {{"copying alone", total.copy_ns, "ns"}, {"overlap", total.overlap_ns, "ns"}}},
      "each upload is independent of the work before it, and has a buffer of its own",
      [&input](Costs& costs) { overlap_copies(input, costs); });
}

std::optional<Proposal> small_copies(const RuleInput& input) {
  const std::vector<Index> copies = input.calls_with(Role::kSmallCopy);
  if (copies.empty()) {
    return std::nullopt;
  }
  const Tally sum = tally(input, copies);
  return propose(
      input, sum,
      {.rule = "small-copies",
       .title = "Many small copies",
       .detail = text("{} copies of about {} each{}. Each call takes {}, whatever its size.",
                      format_count(sum.count), format_bytes(sum.mean(sum.bytes)),
                      sum.place.phrase(), format_duration(sum.mean(sum.call_ns))),
       .advice = "Gather the pieces in one pinned buffer and copy that.",
       .evidence = {{"bytes", sum.bytes, "byte"}}},
      "dozens of these copies can be made as one",
      [&input](Costs& costs) { batch_small_copies(input, costs); });
}

std::optional<Proposal> launch_bound(const RuleInput& input) {
  const int64_t idle_ns = input.blame(Cause::kLaunch).idle_ns + input.blame(Cause::kQueue).idle_ns;
  const std::vector<Index> launches =
      input.share(idle_ns) < kLaunchBoundShare ? std::vector<Index>() : graph_candidates(input);
  if (launches.size() < kLeastRepeats * kLeastRepeats) {
    return std::nullopt;
  }
  Tally sum = tally(input, launches);
  std::vector<int64_t> kernels;
  std::vector<int64_t> issues;
  for (const Index call : launches) {
    kernels.push_back(input.timeline.ops[input.timeline.ops_of(call).front()].time.length());
    issues.push_back(input.timeline.calls[call].time.end_ns -
                     gap_before(input.timeline, input.graph, call).start_ns);
  }
  const int64_t kernel_ns = median(std::move(kernels));
  const int64_t issue_ns = median(std::move(issues));
  Proposal proposal = propose(
      input, sum,
      {.rule = "launch-bound",
       .title = "Kernels too short for their launches",
       .detail =
           text("{} launches{}. The median one takes {} to issue and runs for {}; the GPU idles "
                "{} of the time between them.",
                format_count(sum.count), sum.place.phrase(), format_duration(issue_ns),
                format_duration(kernel_ns), input.percent(idle_ns)),
       .advice =
           is_framework(input, sum)
               ? "Replay the step as a CUDA graph (torch.compile with mode=\"reduce-overhead\"), "
                 "fuse operators, or use larger batches."
               : "Capture the launches in a CUDA graph, or fuse the kernels.",
       .evidence = {{"median kernel", kernel_ns, "ns"},
                    {"median time to issue", issue_ns, "ns"},
                    {"idle between launches", idle_ns, "ns"}}},
      "the same launches repeat, so that one graph, built beforehand, can replace each stretch",
      [&input](Costs& costs) { launch_as_graphs(input, costs); });
  if (const auto readbacks = input.calls_with(Role::kReadback); readbacks.size() >= kLeastRepeats) {
    proposal.ranked.finding.advice +=
        text(" A graph cannot hold the wait for a result{}: remove it first, or keep it outside.",
             place_of(input, readbacks).phrase());
  }
  proposal.is_doubtful = true;
  return proposal;
}

std::optional<Proposal> allocation_in_loop(const RuleInput& input) {
  const std::vector<Index> calls = input.calls_with(Role::kAllocation);
  // Buffers that are all made first and all freed last are set-up, however many they are. Those
  // that are never freed are a leak or a growing pool, which no reuse would help.
  size_t returns = 0;
  bool has_worked = false;
  for (Index call = calls.empty() ? 0 : calls.front(); !calls.empty() && call <= calls.back();
       ++call) {
    has_worked = has_worked || !input.timeline.ops_of(call).empty();
    if (input.roles[call] == Role::kAllocation &&
        input.timeline.type_of(input.timeline.calls[call]).category == CallCategory::kFree) {
      returns += std::exchange(has_worked, false) ? 1 : 0;
    }
  }
  if (returns < kLeastRepeats) {
    return std::nullopt;
  }
  const Tally sum = tally(input, calls);
  // Libraries start up inside their first such call, which no loop repeats.
  constexpr double kOneOffShare = 0.8;
  std::vector<int64_t> lengths =
      vector_of(calls, [&](Index call) { return input.timeline.calls[call].time.length(); });
  const auto rest = lengths.begin() + kLeastRepeats - 1;
  std::ranges::nth_element(lengths, rest, std::greater());
  if (std::reduce(lengths.begin(), rest) > kOneOffShare * sum.call_ns) {
    return std::nullopt;
  }
  return propose(
      input, sum,
      {.rule = "allocation-in-loop",
       .title = "Allocating and freeing inside the loop",
       .detail = text("{} calls such as {}{} take {}. Freeing also waits for the GPU.",
                      format_count(sum.count), sum.place.call, sum.place.phrase(),
                      format_duration(sum.call_ns)),
       .advice =
           is_framework(input, sum)
               ? "Let the caching allocator keep its memory: drop empty_cache(), and keep shapes "
                 "steady."
               : "Allocate once and reuse the buffer, or take it from a pool with cudaMallocAsync.",
       .evidence = {{"idle in these calls", input.blame(Cause::kAllocation).idle_ns, "ns"}}},
      "the memory can be kept, and nothing relies on the wait in cudaFree",
      [&input](Costs& costs) { remove_calls(input, Role::kAllocation, costs); });
}

std::optional<Proposal> exposed_communication(const RuleInput& input) {
  const Timeline& timeline = input.timeline;
  const Op* longest = nullptr;
  int64_t count = 0;
  for (const Op& op : timeline.ops) {
    if (timeline.type_of(op).kind == OpType::kCommunication &&
        input.steady.contains(op.time.start_ns)) {
      longest = longest == nullptr || op.time.length() > longest->time.length() ? &op : longest;
      ++count;
    }
  }
  if (longest == nullptr) {
    return std::nullopt;
  }
  const OpFunction& function = timeline.functions[timeline.type_of(*longest).function];
  const int64_t exposed_ns = input.total.communication_ns;
  return Proposal{
      {.finding = {.rule = "exposed-communication",
                   .subject = function.name,
                   .title = "Communication that no computing hides",
                   .detail = text("For {} of the time the GPU only communicates, in {} such as {}.",
                                  input.percent(exposed_ns), format_counted(count, "operation"),
                                  function.short_name),
                   .advice =
                       "Overlap the collectives with computing, send fewer bytes, or see whether "
                       "one rank arrives late: analyze all ranks together.",
                   .evidence = {{"operations", count, ""}, {"exposed", exposed_ns, "ns"}}},
       .assumes = "independent work exists to run beside it, and no rank is late",
       .moment = longest->time,
       .event = EventId{true, longest->id}},
      [&input](Costs& costs) { hide_communication(input, costs); }};
}

}  // namespace

void propose_for_calls(const RuleInput& input, Proposals& proposals) {
  for (const auto rule : {needless_sync, readback_in_loop, pageable_copy, no_overlap, small_copies,
                          launch_bound, allocation_in_loop}) {
    if (auto proposal = has_room(input) ? rule(input) : std::nullopt) {
      proposals.push_back(std::move(*proposal));
    }
  }
  if (input.share(input.total.communication_ns) >= kLeastSign) {
    if (auto proposal = exposed_communication(input)) {
      proposals.push_back(std::move(*proposal));
    }
  }
}

}  // namespace warpglass
