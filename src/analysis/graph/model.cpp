#include "analysis/graph/model.hpp"

#include <algorithm>

namespace warpglass {
namespace {

// This many small copies with no kernel between them are one transfer in pieces.
constexpr size_t kBurstCopies = 8;
// Small uploads are also a fault of their own where they are this share of all work issued.
constexpr double kFrequentShare = 0.2;
constexpr size_t kFrequentCopies = 20;

const Op* copy_of(const Timeline& timeline, Index call) {
  const std::span<const Index> ops = timeline.ops_of(call);
  return timeline.type_of(timeline.calls[call]).category == CallCategory::kCopy && !ops.empty() &&
                 timeline.type_of(timeline.ops[ops.back()]).is_copy()
             ? &timeline.ops[ops.back()]
             : nullptr;
}

Role own_role(const Timeline& timeline, Index call) {
  const CallType& type = timeline.type_of(timeline.calls[call]);
  if (const Op* copy = copy_of(timeline, call)) {
    const OpType& sort = timeline.type_of(*copy);
    return !sort.crosses_host()                                               ? Role::kLaunch
           : sort.kind == OpType::kDownload && copy->bytes <= kSmallCopyBytes ? Role::kReadback
           : sort.is_pageable                                                 ? Role::kPageableCopy
                                                                              : Role::kPinnedCopy;
  }
  switch (type.category) {
    case CallCategory::kLaunch:
    case CallCategory::kMemset:
    case CallCategory::kEventRecord:
    case CallCategory::kStreamOrder:
      return Role::kLaunch;
    case CallCategory::kAllocate:
    case CallCategory::kFree:
      return type.is_async ? Role::kLaunch : Role::kAllocation;
    default:
      return is_wait(type.category) ? Role::kNeedlessWait : Role::kOther;
  }
}

void find_small_copies(const Timeline& timeline, const HostThread& thread,
                       std::vector<Role>& roles) {
  std::vector<Index> burst;
  std::vector<Index> uploads;
  size_t issuing = 0;
  const auto mark = [&](std::vector<Index>& calls, bool are_many) {
    for (const Index call : are_many ? std::span(calls) : std::span<Index>()) {
      roles[call] = Role::kSmallCopy;
    }
    calls.clear();
  };
  for (const Index call : thread.calls) {
    if (roles[call] == Role::kOutside || timeline.ops_of(call).empty()) {
      continue;
    }
    ++issuing;
    const Op* copy = copy_of(timeline, call);
    if (copy == nullptr || copy->bytes > kSmallCopyBytes) {
      mark(burst, burst.size() >= kBurstCopies);
      continue;
    }
    burst.push_back(call);
    if (timeline.type_of(*copy).kind == OpType::kUpload) {
      uploads.push_back(call);
    }
  }
  mark(burst, burst.size() >= kBurstCopies);
  mark(uploads, uploads.size() >= kFrequentCopies && uploads.size() >= kFrequentShare * issuing);
}

// A wait is there for a download since the last wait, a download that directly follows it, or a
// pageable or small upload that directly precedes it.
void assign_waits(const Timeline& timeline, std::vector<Role>& roles) {
  std::vector<std::optional<Role>> downloads(timeline.processes.size());
  std::vector<Index> latest(timeline.threads.size(), kNone);
  for (Index call = 0; call < count_of(timeline.calls); ++call) {
    if (roles[call] == Role::kOutside || !timeline.drives_gpu(call)) {
      continue;
    }
    std::optional<Role>& download = downloads[timeline.process_of(timeline.calls[call])];
    const Index previous = std::exchange(latest[timeline.calls[call].thread], call);
    if (roles[call] == Role::kNeedlessWait) {
      const bool follows_upload =
          previous != kNone && copy_of(timeline, previous) != nullptr &&
          (roles[previous] == Role::kPageableCopy || roles[previous] == Role::kSmallCopy);
      roles[call] = download.value_or(follows_upload ? roles[previous] : Role::kNeedlessWait);
      download.reset();
      continue;
    }
    const bool downloads_now = std::ranges::any_of(timeline.ops_of(call), [&](Index op) {
      return timeline.type_of(timeline.ops[op]).kind == OpType::kDownload;
    });
    if (downloads_now) {
      if (previous != kNone && roles[previous] == Role::kNeedlessWait) {
        roles[previous] = roles[call];
      }
      const CallType& type = timeline.type_of(timeline.calls[call]);
      const bool is_done = type.category == CallCategory::kCopy && !type.is_async;
      if (!is_done && download.value_or(Role::kReadback) == Role::kReadback) {
        download = roles[call];
      }
    }
  }
}

}  // namespace

Model::Model(const Timeline& timeline, const Graph& graph, const IntervalSet& steady)
    : timeline(timeline), graph(graph), steady(steady), roles(timeline.calls.size()) {
  std::vector<Index> last_waits(timeline.threads.size(), kNone);
  for (Index call = 0; call < count_of(timeline.calls); ++call) {
    // A call that ends as the steady state does, such as a range's last mark, belongs to it.
    const int64_t start_ns = timeline.calls[call].time.start_ns;
    if (steady.contains(start_ns) || steady.contains(start_ns - 1)) {
      roles[call] = own_role(timeline, call);
      if (!graph.waits.into(call).empty()) {
        last_waits[timeline.calls[call].thread] = call;
      }
    }
  }
  std::ranges::copy_if(last_waits, std::back_inserter(final_waits),
                       [](Index call) { return call != kNone; });
  for (const HostThread& thread : timeline.threads) {
    find_small_copies(timeline, thread, roles);
  }
  assign_waits(timeline, roles);
}

std::vector<Index> Model::calls_with(Role role) const {
  std::vector<Index> calls;
  for (Index call = 0; call < count_of(roles); ++call) {
    if (roles[call] == role && is_wait_call(call) == (role == Role::kNeedlessWait)) {
      calls.push_back(call);
    }
  }
  return calls;
}

}  // namespace warpglass
