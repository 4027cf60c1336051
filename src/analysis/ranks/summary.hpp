// What the analysis of a job keeps of its ranks. A rank's summary does not grow with the length of
// its recording, and summaries merge exactly, so they can be made on any machine and in any order.
// A summary may outlive its reports, so its file only gains fields. The first release's lack a
// rank's `steady` and `compute_parts`, and a collective's `exposed_ns` and `is_steady`.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/ranks/durations.hpp"
#include "report/store/report.hpp"

namespace warpglass {

// One rank's part in one collective.
struct Collective {
  int64_t index = 0;  // How many of its series came before it.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t bytes = 0;                  // 0 where unknown.
  std::optional<int64_t> exposed_ns;  // With no kernel computing.
  bool is_steady = false;             // It lies in its rank's steady time.

  int64_t length_ns() const { return end_ns - start_ns; }
  Collective moved_by(int64_t ns) const {
    return {index, start_ns + ns, end_ns + ns, bytes, exposed_ns, is_steady};
  }
};

// A rank's collectives of one operation on one communicator. Every rank of a communicator issues
// them in the same order, so equal indices belong together.
struct CollectiveSeries {
  std::string library;            // nccl, mpi or gloo.
  std::string operation;          // AllReduce, Barrier...
  std::string communicator;       // Empty where unknown.
  int64_t size = 0;               // The communicator's ranks, or 0 where unknown.
  bool counts_one_share = false;  // `bytes` is what one rank holds of the whole message.
  int64_t count = 0;
  int thinning = 0;  // One in 2^thinning is kept.
  std::vector<Collective> kept;

  // Gives it the next index, and thins the series where it grows too long.
  void add(Collective collective);
};

// Whether a series keeps an index. The choice is the same on every rank, follows no period, and
// what a thinner series keeps, a fuller one keeps too.
bool keeps_index(int64_t index, int thinning);

// Time that a rank spent on one thing.
struct RankActivity {
  std::string kind;  // kernel, copy, call, range or module.
  std::string name;
  int64_t count = 0;
  int64_t total_ns = 0;
};

// A stretch of a rank's time, and what ran in it. The four parts do not overlap.
struct RankTime {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t compute_ns = 0;
  int64_t exposed_ns = 0;  // Communication with no kernel computing.
  int64_t copy_ns = 0;     // Copies and memsets with neither.

  int64_t length_ns() const { return end_ns - start_ns; }
  int64_t idle_ns() const { return length_ns() - compute_ns - exposed_ns - copy_ns; }
};

struct RankSummary {
  int64_t rank = -1;  // -1 where the recording does not say.
  std::string source;
  std::string host;
  int64_t pid = 0;
  int64_t device = -1;        // Its first GPU.
  int64_t world_size = 0;     // 0 where the recording does not say.
  int64_t start_unix_ns = 0;  // Time zero of all the times below, by this host's clock.

  RankTime whole;  // From its first event's start to its last one's end.
  // Without start-up: its steady steps, or else from its first collective to its last, or else from
  // its first kernel to its last.
  std::optional<RankTime> steady;
  int64_t communication_ns = 0;

  std::vector<CollectiveSeries> collectives;
  // The largest of each kind after its first collective, by when it has started up.
  std::vector<RankActivity> activities;
  // The largest modules and kernels of the whole of its compute.
  std::vector<RankActivity> compute_parts;

  int64_t wall_ns() const { return whole.length_ns(); }
};

inline bool have_steady_times(std::span<const RankSummary> ranks) {
  return std::ranges::all_of(ranks,
                             [](const RankSummary& rank) { return rank.steady.has_value(); });
}

struct JobSummary {
  std::vector<RankSummary> ranks;             // In order of rank, source, device and pid.
  std::map<std::string, Durations> gpu_work;  // Over all ranks, by short name.
  std::map<std::string, Durations> calls;

  void merge(JobSummary other);
};

// Quick, for a report of any size.
bool may_hold_many_ranks(const Report& report);

// `source` names the report in results. Processes that share a rank, such as a trainer and its data
// loaders, count as one.
JobSummary summarize_job(const Report& report, const std::string& source);

// A summary as one line of JSON, and back from a file.
std::string encode_summary(const JobSummary& summary);
JobSummary read_summary(const Path& path);
bool looks_like_summary(const Path& path);

}  // namespace warpglass
