#include "analysis/ranks/job_findings.hpp"

#include <algorithm>
#include <functional>

#include "analysis/ranks/matching.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"
#include "base/units.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// Less of the job's time than this is within the noise of a run.
constexpr double kLeastShare = 0.03;
// Where all ranks jitter, each is late about equally. A straggler is late by this multiple of that.
constexpr int64_t kLateMultiple = 2;
// GPUs of one model differ in speed by about this much on the same work.
constexpr double kUsualSpread = 0.05;
constexpr size_t kMostRanksNamed = 8;

struct LateCause {
  std::string name;  // For scripts.
  std::string subject;
  std::string sentence;
  std::string advice;
  bool is_compute = false;
};

struct Excess {
  const RankActivity* activity = nullptr;
  int64_t extra_ns = 0;
  int64_t usual_count = 0;
};

// Compares one rank with the median of those that are not late.
class Suspect {
 public:
  Suspect(const RankSummary& rank, std::vector<const RankSummary*> peers)
      : rank_(rank), peers_(std::move(peers)) {}

  // Anything that takes at least half as much extra time as the rank is late explains it.
  LateCause cause(int64_t late_ns) const {
    const int64_t enough_ns = late_ns / 2;
    const std::vector<Excess> kernels = excesses("kernel");
    if (extra(&RankTime::compute_ns) >= enough_ns && !kernels.empty()) {
      const Excess& worst = kernels.front();
      if (worst.activity->count > worst.usual_count * 11 / 10) {
        return {"more-kernels", worst.activity->name,
                text("It has more GPU work: {} launches of {} against {}.",
                     format_count(worst.activity->count), worst.activity->name,
                     format_count(worst.usual_count)),
                "Share the work out evenly between the ranks.", true};
      }
      return {"slower-kernels", worst.activity->name,
              text("Its kernels take longer: {}", sentence(worst)),
              "Give each rank inputs of equal size. If they are equal, check this GPU's clocks and "
              "temperature, and who else uses it.",
              true};
    }
    const std::vector<Excess> copies = excesses("copy");
    if (extra(&RankTime::copy_ns) >= enough_ns && !copies.empty()) {
      return {"copies", copies.front().activity->name,
              text("Its copies take longer: {}", sentence(copies.front())),
              "Check how much it copies, that its memory is pinned, and that it runs on the CPUs "
              "next to its GPU."};
    }
    // Of nested ranges that hold the extra time, the shortest says most.
    const std::vector<Excess> ranges = excesses("range");
    const Excess* range = nullptr;
    for (const Excess& excess : ranges) {
      if (excess.extra_ns >= enough_ns &&
          (!range || excess.activity->total_ns < range->activity->total_ns)) {
        range = &excess;
      }
    }
    const char* const host_advice =
        "Even out that work, or take it off the path to the next collective.";
    if (const std::vector<Excess> calls = excesses("call");
        !calls.empty() && calls.front().extra_ns >= enough_ns) {
      return {"call", calls.front().activity->name,
              text("Its host is held up{}: {}", range ? " in range " + range->activity->name : "",
                   sentence(calls.front())),
              host_advice};
    }
    if (range != nullptr) {
      return {"range", range->activity->name,
              text("Its host does more: range {}", sentence(*range)), host_advice};
    }
    return {"untraced", "",
            "No traced kernel, copy, call or range accounts for that, which leaves other work on "
            "its CPU.",
            "Mark the phases of a step with ranges, or sample this rank's CPU, to see which."};
  }

  int64_t usual(const auto& measure) const {
    return median(vector_of(
        peers_, [&](const RankSummary* peer) -> int64_t { return std::invoke(measure, *peer); }));
  }

 private:
  int64_t extra(int64_t RankTime::* part) const {
    return rank_.whole.*part - usual([&](const RankSummary& peer) { return peer.whole.*part; });
  }

  static std::string sentence(const Excess& excess) {
    return text("{} takes {} against {}.", excess.activity->name,
                format_duration(excess.activity->total_ns),
                format_duration(excess.activity->total_ns - excess.extra_ns));
  }

  // The largest first.
  std::vector<Excess> excesses(std::string_view kind) const {
    std::vector<Excess> found;
    for (const RankActivity& activity : rank_.activities) {
      const auto on_peer = [&](int64_t RankActivity::* field) {
        return usual([&](const RankSummary& peer) {
          const auto same = std::ranges::find_if(peer.activities, [&](const RankActivity& other) {
            return other.name == activity.name && other.kind == kind;
          });
          return same == peer.activities.end() ? 0 : *same.*field;
        });
      };
      if (activity.kind == kind) {
        found.push_back({&activity, activity.total_ns - on_peer(&RankActivity::total_ns),
                         on_peer(&RankActivity::count)});
      }
    }
    std::ranges::stable_sort(found, std::greater(), &Excess::extra_ns);
    return found;
  }

  const RankSummary& rank_;
  std::vector<const RankSummary*> peers_;
};

// " Module blocks.*.mlp takes 3 ms against 2 ms.", of the busiest rank.
std::string cause_sentence(const ComputePart* part) {
  return part == nullptr
             ? ""
             : text(" {} {} takes {} against {}.", part->kind == "module" ? "Module" : "Kernel",
                    part->name, format_duration(part->busiest_rank_ns),
                    format_duration(part->median_ns));
}

std::string company_sentence(const JobSummary& summary, const JobAnalysis& job,
                             const std::vector<size_t>& company) {
  if (company.empty()) {
    return "";
  }
  const std::string& host = summary.ranks[job.focus].host;
  std::vector<std::string> numbers;
  bool shares_host = !host.empty();
  for (const size_t index : company) {
    numbers.push_back(std::to_string(job.ranks[index].rank));
    shares_host = shares_host && summary.ranks[index].host == host;
  }
  if (numbers.size() > kMostRanksNamed) {
    numbers.resize(kMostRanksNamed);
    numbers.push_back(text("and {} more", company.size() - kMostRanksNamed));
  }
  return text(" Nearly as late{}: {} {}.", shares_host ? ", on the same host" : "",
              company.size() == 1 ? "rank" : "ranks", join(numbers, ", "));
}

}  // namespace

void find_straggler(const JobSummary& summary, const Meetings& meetings, JobAnalysis& job) {
  const size_t worst =
      std::ranges::max_element(job.ranks, {}, &RankResult::late_ns) - job.ranks.begin();
  const RankResult& result = job.ranks[worst];
  std::vector<const RankSummary*> peers;
  std::vector<size_t> company;
  for (size_t i = 0; i < job.ranks.size(); ++i) {
    if (job.ranks[i].late_ns * kLateMultiple <= result.late_ns) {
      peers.push_back(&summary.ranks[i]);
    } else if (i != worst) {
      company.push_back(i);
    }
  }
  const RankSummary& rank = summary.ranks[worst];
  const Suspect suspect(rank, peers);
  // A wait that the other ranks fill with compute costs nothing.
  const int64_t exposed_ns =
      suspect.usual([](const RankSummary& peer) { return peer.whole.exposed_ns; });
  const int64_t saving_ns = std::min({result.late_ns, exposed_ns, meetings.span_ns});
  if (peers.size() <= company.size() || saving_ns <= kLeastShare * meetings.span_ns) {
    return;
  }
  job.focus = worst;
  const int64_t usual_late_ns = suspect.usual(
      [&](const RankSummary& peer) { return job.ranks[&peer - summary.ranks.data()].late_ns; });
  const LateCause cause = suspect.cause(result.late_ns - usual_late_ns);
  job.is_late_by_compute = cause.is_compute;
  const bool is_busiest = cause.is_compute && job.compute && job.compute->busiest_rank == worst;
  job.findings.push_back(
      {.rule = "straggler",
       .subject = text("rank {}", result.rank),
       .title = text("The other ranks wait for rank {}{}", result.rank,
                     rank.host.empty() ? "" : " on " + rank.host),
       .detail = text("It is last in {} of {} collectives, and {} late in all. {}{}{}",
                      format_count(result.times_last), format_count(meetings.count),
                      format_duration(result.late_ns), cause.sentence,
                      is_busiest ? cause_sentence(job.compute->main_cause("module")) : "",
                      company_sentence(summary, job, company)),
       .advice = cause.advice,
       .evidence = {{"rank", result.rank},
                    {"late", result.late_ns, "ns"},
                    {"times_last", result.times_last},
                    {"collectives", meetings.count},
                    {"cause", cause.name},
                    {"cause_subject", cause.subject}},
       .saving_ns = saving_ns});
}

void find_uneven_compute(const JobSummary& summary, JobAnalysis& job) {
  if (!job.compute) {
    return;
  }
  const ComputeComparison& compute = *job.compute;
  const int64_t excess_ns = compute.busiest_ns - compute.median_ns;
  const int64_t rank = job.ranks[compute.busiest_rank].rank;
  const int64_t steady_ns = summary.ranks[compute.busiest_rank].steady.value().length_ns();
  if (excess_ns <= kLeastShare * steady_ns || excess_ns <= kUsualSpread * compute.median_ns ||
      (job.is_late_by_compute && job.focus == compute.busiest_rank)) {
    return;
  }
  const ComputePart* module = compute.main_cause("module");
  const ComputePart* kernel = compute.main_cause("kernel");
  job.findings.push_back(
      {.rule = "uneven-compute",
       .subject = text("rank {}", rank),
       .title = text("Rank {} computes {} longer than the median rank", rank,
                     format_share(excess_ns, compute.median_ns)),
       .detail =
           text("Its kernels run for {} against {}. Shared evenly, each rank's would run for "
                "{}.{}{}",
                format_duration(compute.busiest_ns), format_duration(compute.median_ns),
                format_duration(compute.mean_ns), cause_sentence(module), cause_sentence(kernel)),
       .advice = "Balance the batches, shards or layers between the ranks. If their work is equal, "
                 "check this GPU's clocks, and who else uses it.",
       .evidence = {{"rank", rank},
                    {"compute", compute.busiest_ns, "ns"},
                    {"median_compute", compute.median_ns, "ns"},
                    {"mean_compute", compute.mean_ns, "ns"},
                    {"module", module ? Value(module->name) : Value()},
                    {"kernel", kernel ? Value(kernel->name) : Value()}}});
}

void find_exposed_communication(const JobSummary& summary, JobAnalysis& job) {
  // The rank with the least waits for no other, so what it has is the transfers themselves.
  const RankSummary& rank = *std::ranges::min_element(
      summary.ranks, {}, [](const RankSummary& each) { return each.whole.exposed_ns; });
  if (rank.whole.compute_ns == 0 || rank.whole.exposed_ns <= kLeastShare * job.wall_ns) {
    return;
  }
  job.findings.push_back(
      {.rule = "exposed-communication",
       .subject = "all ranks",
       .title = "Communication that no compute hides",
       .detail = text(
           "Each recorded rank spends at least {} ({:.0f}% of the job) communicating while no "
           "kernel computes.",
           format_duration(rank.whole.exposed_ns), 100.0 * rank.whole.exposed_ns / job.wall_ns),
       .advice = "Start collectives earlier and on their own stream, so that they overlap compute, "
                 "or send less.",
       .evidence = {{"exposed", rank.whole.exposed_ns, "ns"},
                    {"communication", rank.communication_ns, "ns"}}});
}

std::string assumption_of(const Finding& finding) {
  return finding.rule == "straggler"        ? "the rank then arrives with the median rank"
         : finding.rule == "uneven-compute" ? "the work can be moved between ranks"
                                            : "other work is ready to run while the collectives do";
}

}  // namespace warpglass
