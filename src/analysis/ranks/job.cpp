#include "analysis/ranks/job.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ranks/collective_tables.hpp"
#include "analysis/ranks/communication.hpp"
#include "analysis/ranks/job_findings.hpp"
#include "analysis/ranks/job_limit.hpp"
#include "analysis/ranks/one_job.hpp"
#include "analysis/timeline/intervals.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"

namespace warpglass {
namespace {

class JobAnalyzer {
 public:
  explicit JobAnalyzer(const JobSummary& summary)
      : summary_(summary), ranks_(summary.ranks), matching_(match_collectives(ranks_)) {}

  JobAnalysis run(bool lists_each_collective) {
    std::vector<MatchedSeries>& matched = matching_.series;
    place_ranks();
    for (MatchedSeries& series : matched) {
      keep_first_rank_unless_lined_up(series);
      for (const auto& parts : series.instances) {
        if (meets(parts)) {
          started_up_ns_ = std::min(started_up_ns_, last_arrival(parts));
        }
      }
    }
    for (const MatchedSeries& series : matched) {
      for (const Parts& parts : series.instances) {
        if (meets(parts)) {
          add_meeting(series, parts);
        }
      }
    }
    job_.steady_ns = meetings_.span_ns;
    job_.compute = compare_compute(ranks_);
    find_straggler(summary_, meetings_, job_);
    find_uneven_compute(summary_, job_);
    find_exposed_communication(summary_, job_);
    job_.limit = find_limit(summary_, job_, knows_waits_ && meetings_.count > 0 && !lacks_ranks());
    job_.tables = {rank_table(), compute_table(), collectives_by_kind(matched, ranks_),
                   totals_table("gpu_work", "GPU work of all ranks", summary_.gpu_work),
                   totals_table("calls", "Calls of all ranks", summary_.calls)};
    if (lists_each_collective) {
      const size_t listed = have_steady_times(ranks_) ? matched.size() : 0;
      job_.tables.push_back(
          each_collective(std::span(matched).first(listed), ranks_, job_.ranks, start_unix_ns_));
    }
    add_caveats(matched);
    return std::move(job_);
  }

 private:
  // The wait for a rank that was not recorded looks like a transfer.
  bool lacks_ranks() const { return ranks_.front().world_size > std::ssize(ranks_); }

  void place_ranks() {
    Interval whole{std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min()};
    // Ranks with no number are sorted first, and take those after the highest.
    int64_t unused_number = ranks_.back().rank + 1;
    for (size_t i = 0; i < ranks_.size(); ++i) {
      const RankSummary& rank = ranks_[i];
      const int64_t zero_ns = rank.start_unix_ns + offset_of(i);
      job_.ranks.push_back(
          {rank.rank >= 0 ? rank.rank : unused_number++, rank.source, rank.pid, zero_ns});
      whole = {std::min(whole.start_ns, zero_ns + rank.whole.start_ns),
               std::max(whole.end_ns, zero_ns + rank.whole.end_ns)};
    }
    job_.wall_ns = whole.length();
    start_unix_ns_ = whole.start_ns;
  }

  // Halfway through its recording.
  int64_t offset_of(size_t rank) const {
    const int64_t middle_ns =
        ranks_[rank].start_unix_ns + ranks_[rank].whole.start_ns + ranks_[rank].wall_ns() / 2;
    return matching_.clocks[rank].value_or(Clock{}).convert(middle_ns) - middle_ns;
  }

  // Parts that overlap by chance would give waits that never were.
  void keep_first_rank_unless_lined_up(MatchedSeries& series) {
    const size_t met = std::ranges::count_if(series.instances, meets);
    const size_t count = series.instances.size();
    if (series.members.size() == 1 || !holds_all_ranks(series.first->operation) ||
        met * 20 > count * 19) {
      return;
    }
    if (met * 2 > count) {
      job_.caveats.push_back(
          text("{}% of the {} collectives do not line up between ranks, and their waits are left "
               "out. A rank's recording may lack some.",
               100 * (count - met) / count, series.first->operation));
      return;
    }
    job_.caveats.push_back(
        text("Most {} collectives do not line up between ranks, so they are shown as rank {} saw "
             "them, waits included. "
             "They may run on communicators that the recording does not tell apart.",
             series.first->operation, job_.ranks[series.members.front()].rank));
    knows_waits_ = false;
    series.members.resize(1);
    series.instances.clear();
    series.weight = int64_t{1} << series.first->thinning;
    const int64_t zero_ns = job_.ranks[series.members.front()].zero_unix_ns;
    for (const Collective& part : series.first->kept) {
      series.instances.push_back({part.moved_by(zero_ns)});
    }
  }

  void add_meeting(const MatchedSeries& series, const Parts& parts) {
    const int64_t last_ns = last_arrival(parts);
    const std::vector<int64_t> arrivals_ns = vector_of(parts, &Collective::start_ns);
    const int64_t median_ns = median(arrivals_ns);
    const int64_t weight = last_ns > started_up_ns_ ? series.weight : 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      RankResult& rank = job_.ranks[series.members[i]];
      const int64_t waiting_ns = waiting_in(parts[i], last_ns);
      rank.waiting_ns += series.weight * waiting_ns;
      // Compute runs out before a collective ends, so it hides the wait before the transfer.
      const int64_t hidden_ns = parts[i].length_ns() - parts[i].exposed_ns.value_or(0);
      rank.exposed_waiting_ns +=
          (parts[i].is_steady ? series.weight : 0) * std::max<int64_t>(0, waiting_ns - hidden_ns);
      rank.late_ns += weight * std::max<int64_t>(0, arrivals_ns[i] - median_ns);
      rank.times_last += arrivals_ns[i] == last_ns && last_ns > median_ns ? weight : 0;
    }
    meetings_.count += weight;
    meetings_.span_ns = std::max(meetings_.span_ns, last_ns - started_up_ns_);
  }

  Table rank_table() const {
    Table table{"ranks",
                "Time by rank",
                {{"Rank"},
                 {"Host"},
                 {"Wall", "ns"},
                 {"Compute", "ns"},
                 {"Copies", "ns"},
                 {"Exposed", "ns"},
                 {"Idle", "ns"},
                 {"Communication", "ns"},
                 {"Waiting", "ns"},
                 {"Late", "ns"},
                 {"Times Last"},
                 {"Clock Offset", "ns"},
                 {"Clock Drift", "ppm"},
                 {"PID"},
                 {"Report"}}};
    for (size_t i = 0; i < ranks_.size(); ++i) {
      const RankSummary& rank = ranks_[i];
      const RankResult& result = job_.ranks[i];
      const std::optional<Clock>& clock = matching_.clocks[i];
      table.rows.push_back(
          {result.rank, known_if(!rank.host.empty(), rank.host), rank.wall_ns(),
           rank.whole.compute_ns, rank.whole.copy_ns, rank.whole.exposed_ns, rank.whole.idle_ns(),
           rank.communication_ns, result.waiting_ns, result.late_ns, result.times_last,
           known_if(clock.has_value(), offset_of(i)),
           clock ? Value(std::round(clock->drift * 1e9) / 1e3) : Value(), rank.pid, rank.source});
    }
    return table;
  }

  Table compute_table() const {
    Table table{"compute",
                "Compute by module and kernel",
                {{"By"},
                 {"Excess", "ns"},
                 {"Median", "ns"},
                 {"Min", "ns"},
                 {"Max", "ns"},
                 {"Max Rank"},
                 {"Median Launches"},
                 {"Max Rank Launches"},
                 {"Name"}}};
    if (job_.compute) {
      for (const ComputePart& part : job_.compute->parts) {
        table.rows.push_back({part.kind, part.excess_ns(), part.median_ns, part.min_ns, part.max_ns,
                              job_.ranks[part.max_rank].rank, part.median_launches,
                              part.max_rank_launches, part.name});
      }
    }
    return table;
  }

  static Table totals_table(std::string name, std::string title,
                            const std::map<std::string, Durations>& totals) {
    Table table{
        std::move(name),
        std::move(title),
        {{"Total Time", "ns"}, {"Count"}, {"Med", "ns"}, {"Min", "ns"}, {"Max", "ns"}, {"Name"}}};
    for (const auto& [what, times] : totals) {
      table.rows.push_back(
          {times.total_ns, times.count, times.median_ns(), times.min_ns, times.max_ns, what});
    }
    std::ranges::stable_sort(table.rows, std::greater(),
                             [](const Row& row) { return as_integer(row[0]); });
    return table;
  }

  void add_caveats(const std::vector<MatchedSeries>& matched) {
    std::vector<std::string>& caveats = job_.caveats;
    job_.doubts = doubts_of_one_job(ranks_, matching_);
    caveats.insert(caveats.begin(), job_.doubts.begin(), job_.doubts.end());
    if (!have_steady_times(ranks_)) {
      job_.left_out =
          "Summaries from an earlier version lack the tables compute and each_collective, and the "
          "exposed time of collectives. Summarize the reports again to get them.";
      caveats.push_back(job_.left_out);
    }
    if (lacks_ranks()) {
      caveats.push_back(text(
          "These are {} of the job's {} ranks. The one that all wait for may be among the others.",
          ranks_.size(), ranks_.front().world_size));
    }
    if (std::count(matching_.is_shifted.begin(), matching_.is_shifted.end(), true) > 0) {
      caveats.emplace_back(
          "The ranks did not start recording at the same collective. Only those that all recorded "
          "are compared.");
    }
    if (job_.compute && job_.compute->is_scaled) {
      caveats.emplace_back(
          "Some ranks recorded more of the job, so compute is compared after scaling theirs down "
          "to the shortest recording.");
    }
    if (matched.empty()) {
      caveats.emplace_back(
          "No collectives were recorded, so no straggler can be found. Record with --trace "
          "cuda,nvtx,nccl,mpi.");
    }
    if (const auto unaligned =
            std::ranges::count_if(matching_.clocks, [](const auto& clock) { return !clock; })) {
      caveats.push_back(
          text("Too few collectives match for {} of the {} ranks, which wall time alone aligns.",
               unaligned, ranks_.size()));
    }
    if (std::ranges::any_of(matched,
                            [](const MatchedSeries& series) { return series.weight > 1; })) {
      caveats.emplace_back(
          "Waits, lateness and the table of collectives are scaled up from a sample of the "
          "collectives, and only that sample is listed.");
    }
  }

  const JobSummary& summary_;
  const std::vector<RankSummary>& ranks_;
  Matching matching_;
  int64_t started_up_ns_ = std::numeric_limits<int64_t>::max();
  int64_t start_unix_ns_ = 0;
  bool knows_waits_ = true;
  Meetings meetings_;
  JobAnalysis job_;
};

// A job's saving is a share of its own time. Where the report has steps, it becomes one of theirs,
// and no more than the ranks wait in those: a rank may have been late only while it warmed up.
RankedFinding on_scale_of(const Analysis& analysis, const JobAnalysis& job,
                          const Finding& finding) {
  RankedFinding ranked{.finding = finding, .assumes = assumption_of(finding)};
  if (!finding.saving_ns || !analysis.is_by_step() || !analysis.range.empty()) {
    ranked.share_of_ns = job.steady_ns;
    return ranked;
  }
  const double share = std::min(*finding.saving_ns / std::max<double>(1, job.steady_ns),
                                job.limit.waiting_ns / std::max<double>(1, job.limit.total_ns()));
  const auto saving_ns = static_cast<int64_t>(share * analysis.base_ns());
  ranked.finding.saving_ns = saving_ns;
  ranked.predicted_ns = analysis.unprofiled_ns - saving_ns;
  return ranked;
}

// A collective's kernel counts for the floor with its measured time, which includes its wait.
void lower_floor(Floor& floor, int64_t left_ns) {
  const int64_t excess_ns = std::max<int64_t>(0, floor.floor_ns - left_ns);
  floor.floor_ns -= excess_ns;
  floor.busy_above_ns += excess_ns;
  floor.unknown_ns = std::max<int64_t>(0, floor.unknown_ns - excess_ns);
  floor.unexplained_ns = std::min(floor.unexplained_ns, left_ns - floor.floor_ns);
  floor.unexplained_idle_ns = std::min(floor.unexplained_idle_ns, floor.unexplained_ns);
}

}  // namespace

JobAnalysis analyze_job(const JobSummary& summary, bool lists_each_collective) {
  if (summary.ranks.empty()) {
    fail("there is no process to analyze. Give the reports of a job's ranks.");
  }
  require_one_job(summary.ranks);
  return JobAnalyzer(summary).run(lists_each_collective);
}

void add_job_findings(const JobAnalysis& job, Analysis& analysis) {
  // One rank's timeline cannot tell waiting from communication.
  if (job.limit.cause == "straggler") {
    analysis.limit = job.limit.sentence;
  }
  std::vector<RankedFinding>& findings = analysis.findings;
  for (const Finding& finding : job.findings) {
    if (std::ranges::any_of(
            findings, [&](const RankedFinding& own) { return own.finding.rule == finding.rule; })) {
      continue;
    }
    const RankedFinding ranked = on_scale_of(analysis, job, finding);
    const std::optional<int64_t> saving_ns = ranked.finding.saving_ns;
    const auto smaller = std::ranges::find_if(findings, [&](const RankedFinding& own) {
      return own.finding.rule != "out-of-memory" && own.finding.saving_ns < saving_ns;
    });
    findings.insert(smaller, ranked);
    // The late rank's own fixes are how it catches up, so the two savings are largely one.
    analysis.combined_saving_ns = std::max(analysis.combined_saving_ns, saving_ns);
    if (analysis.floor && saving_ns && !ranked.share_of_ns) {
      lower_floor(*analysis.floor, analysis.base_ns() - *saving_ns);
    }
  }
}

}  // namespace warpglass
