// From a report to the summaries of its ranks, in one pass over each table of events.
#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "analysis/ranks/communication.hpp"
#include "analysis/ranks/module_times.hpp"
#include "analysis/ranks/summary.hpp"
#include "analysis/timeline/report_steps.hpp"
#include "analysis/timeline/stretches.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

// Enough to hold whatever makes one rank differ from the others by a visible amount.
constexpr size_t kActivitiesOfEachKind = 48;
// What is left out is then each under 1% of the rank's compute.
constexpr size_t kComputePartsOfEachKind = 128;

// As the view timed_runs has it.
constexpr std::string_view kTimedProcesses =
    "stored.processes p JOIN stored.runs r ON r.id = p.run_id "
    "WHERE r.kind = (SELECT max(kind) FROM stored.runs)";

enum class Role : int64_t { kCompute, kCommunication, kCopy, kHostWork, kHostWait };

// What events of one id in a table are called.
struct Name {
  std::string_view kind;
  std::string text;
  Role role = Role::kHostWork;
};

struct Tally {
  Durations all;
  int64_t steady_count = 0;
  int64_t steady_ns = 0;
};

struct RankInProgress {
  RankSummary summary;
  std::vector<Exchange> exchanges;
  bool uses_gpu = false;
  bool has_timeline = false;
  int64_t steady_from_ns = std::numeric_limits<int64_t>::min();
  int64_t steady_until_ns = std::numeric_limits<int64_t>::min();
  Interval steady_steps;
  std::vector<Interval> compute;
  std::vector<Interval> copies;
  std::unordered_map<const Name*, Tally> tallies;
  std::map<std::string, RankActivity> modules;
};

// Of each kind, in order of kind.
std::vector<RankActivity> largest(std::vector<RankActivity> all, size_t most) {
  std::ranges::sort(all, [](const RankActivity& a, const RankActivity& b) {
    return std::tie(a.kind, b.total_ns, a.name) < std::tie(b.kind, a.total_ns, b.name);
  });
  std::vector<RankActivity> kept;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i < most || all[i - most].kind != all[i].kind) {
      kept.push_back(all[i]);
    }
  }
  return kept;
}

class Summarizer {
 public:
  explicit Summarizer(const Report& report) : report_(report) {}

  JobSummary run(const std::string& source) {
    find_ranks(source);
    read_names();
    read_events();
    read_modules();
    read_steps();
    JobSummary job;
    for (auto& [key, rank] : ranks_) {
      JobSummary one;
      split_time(rank);
      total_up(rank, one);
      one.ranks.push_back(std::move(rank.summary));
      job.merge(std::move(one));
    }
    return job;
  }

 private:
  void find_ranks(const std::string& source) {
    auto exchanges = read_exchanges(report_);
    const Table processes = report_.query(text(
        "SELECT p.id, p.rank, coalesce(p.host, r.host), p.pid, r.start_unix_ns, "
        "(SELECT min(device) FROM stored.streams s WHERE s.process_id = p.id), "
        "(SELECT try_cast(max(value) AS BIGINT) FROM stored.properties WHERE name = 'world_size'), "
        "(r.kind = 'timeline')::INTEGER "
        "FROM {} ORDER BY p.id",
        kTimedProcesses));
    const auto works = [&](const Row& row) {
      return is_known(row[5]) || exchanges.contains(as_integer(row[0]));
    };
    const bool any_works = std::ranges::any_of(processes.rows, works);
    const auto counts = [&](const Row& row) { return works(row) || !any_works; };
    // A launcher may have a rank of its own from another launcher, and it is no rank of the job.
    std::set<int64_t> numbers;
    for (const Row& row : processes.rows) {
      if (is_known(row[1]) && counts(row)) {
        numbers.insert(as_integer(row[1]));
      }
    }
    const bool is_split_by_process = numbers.empty() && exchanges.size() > 1;
    for (const Row& row : processes.rows) {
      const int64_t id = as_integer(row[0]);
      const int64_t number = is_known(row[1]) && !numbers.empty() ? as_integer(row[1]) : -1;
      if (is_split_by_process ? !exchanges.contains(id)
                              : !numbers.empty() && !numbers.contains(number)) {
        continue;
      }
      RankInProgress& rank = ranks_[is_split_by_process ? id : number];
      if (rank.summary.source.empty() || (works(row) && !rank.uses_gpu && rank.exchanges.empty())) {
        rank.summary = {number,
                        source,
                        as_text(row[2]),
                        as_integer(row[3]),
                        is_known(row[5]) ? as_integer(row[5]) : -1,
                        as_integer(row[6]),
                        as_integer(row[4]),
                        {std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min()}};
      }
      rank.has_timeline = as_integer(row[7]) != 0;
      rank.uses_gpu = rank.uses_gpu || is_known(row[5]);
      if (const auto own = exchanges.find(id); own != exchanges.end()) {
        std::ranges::move(own->second, std::back_inserter(rank.exchanges));
      }
      rank_of_process_[id] = &rank;
    }
    for (auto& [key, rank] : ranks_) {
      add_collectives(rank);
    }
  }

  static void add_collectives(RankInProgress& rank) {
    std::map<std::tuple<std::string_view, std::string_view, std::string_view>, CollectiveSeries>
        by_kind;
    for (const Exchange& exchange : rank.exchanges) {
      if (exchange.operation.empty()) {
        continue;
      }
      rank.steady_from_ns = by_kind.empty() ? exchange.time.end_ns : rank.steady_from_ns;
      rank.steady_until_ns = std::max(rank.steady_until_ns, exchange.time.end_ns);
      CollectiveSeries& series =
          by_kind[{exchange.library, exchange.operation, exchange.communicator}];
      series.size = exchange.size;
      series.counts_one_share = series.counts_one_share || exchange.counts_one_share;
      series.add(
          {0, exchange.time.start_ns, exchange.time.end_ns, std::max<int64_t>(exchange.bytes, 0)});
    }
    for (auto& [kind, series] : by_kind) {
      std::tie(series.library, series.operation, series.communicator) = kind;
      rank.summary.collectives.push_back(std::move(series));
    }
  }

  // Numbers that differ for every instance, as in "ProfilerStep#7", are cut from ranges' names.
  void read_names() {
    const std::string sql = text(R"(
      SELECT 0, c.id, short_name, {}::INTEGER
      FROM stored.launch_configs c JOIN stored.kernel_functions f ON f.id = c.function_id
      UNION ALL SELECT 2, id, name, CASE WHEN domain IN ('mpi', 'nccl') OR category LIKE '%-wait' THEN 4 ELSE 3 END
      FROM stored.call_names
      UNION ALL SELECT 3, id, regexp_replace(name, '(, (op_id|seq) = |#\d).*', ''),
             CASE WHEN domain IN ('MPI', 'NCCL') OR name LIKE 'gloo:%' THEN 4 ELSE 3 END
      FROM stored.range_labels
      UNION ALL SELECT 4, id, NULL, process_id FROM stored.streams
      UNION ALL SELECT 5, id, NULL, process_id FROM stored.threads)",
                                 is_communication_sql(report_));
    constexpr std::array kKinds = {"kernel", "copy", "call", "range"};
    for_each_row(report_, sql, [&](const Batch& batch, size_t row) {
      const size_t table = batch.integer(row, 0);
      const int64_t id = batch.integer(row, 1);
      if (table < kKinds.size()) {
        names_[table][id] =
            name(kKinds[table], batch.text(row, 2), static_cast<Role>(batch.integer(row, 3)));
      } else {
        (table == kKinds.size() ? rank_of_stream_ : rank_of_thread_)[id] =
            rank_of_process_[batch.integer(row, 3)];
      }
    });
  }

  const Name* name(std::string_view kind, std::string_view words, Role role) {
    return &distinct_names_.try_emplace({kind, std::string(words)}, kind, std::string(words), role)
                .first->second;
  }

  void read_events() {
    const auto read = [&](const char* sql, auto& owners, const auto& name_at) {
      for_each_row(report_, sql, [&](const Batch& batch, size_t row) {
        RankInProgress* rank = owners[batch.integer(row, 2)];
        if (const Name* known = rank ? name_at(batch, row) : nullptr;
            known && !batch.is_null(row, 1)) {
          add_event(*rank, *known, batch.integer(row, 0), batch.integer(row, 1));
        }
      });
    };
    const auto by_id = [&](size_t table) {
      return [this, table](const Batch& batch, size_t row) {
        return names_[table][batch.integer(row, 3)];
      };
    };
    read("SELECT start_ns, duration_ns, stream_id, config_id FROM stored.kernels", rank_of_stream_,
         by_id(0));
    read("SELECT start_ns, duration_ns, thread_id, name_id FROM stored.api_calls", rank_of_thread_,
         by_id(2));
    read("SELECT start_ns, duration_ns, thread_id, label_id FROM stored.ranges", rank_of_thread_,
         by_id(3));
    read(
        "SELECT start_ns, duration_ns, stream_id, CASE kind WHEN 'memset' THEN '[CUDA memset]' "
        "ELSE '[CUDA memcpy ' || kind || ']' END, true FROM stored.memory_ops UNION ALL "
        "SELECT start_ns, duration_ns, stream_id, '[CUDA graph]', false FROM stored.graph_launches",
        rank_of_stream_, [&](const Batch& batch, size_t row) {
          return batch.integer(row, 4) != 0 ? name("copy", batch.text(row, 3), Role::kCopy)
                                            : name("kernel", batch.text(row, 3), Role::kCompute);
        });
  }

  void read_modules() {
    for (const auto& [stream_id, module] : read_module_times(report_)) {
      if (RankInProgress* rank = rank_of_stream_[stream_id]) {
        RankActivity& total = rank->modules[module.name];
        total = {module.kind, module.name, total.count + module.count,
                 total.total_ns + module.total_ns};
      }
    }
  }

  void read_steps() {
    for (const Steps& loop : find_report_steps(report_)) {
      const Interval time{loop.steady().front().start_ns, loop.steady().back().end_ns};
      RankInProgress* rank = rank_of_process_[loop.process_id];
      if (rank != nullptr && time.length() > rank->steady_steps.length()) {
        rank->steady_steps = time;
      }
    }
  }

  static Interval steady_time(const RankInProgress& rank, const IntervalSet& compute) {
    // A run for counters holds a few launches, at times that say nothing about the program's.
    if (!rank.has_timeline) {
      return {};
    }
    if (rank.steady_steps.length() > 0) {
      return rank.steady_steps;
    }
    // A program may communicate only to set up, or only at its end.
    if (const Interval between{rank.steady_from_ns, rank.steady_until_ns};
        between.end_ns > between.start_ns &&
        2 * compute.length_within(between) >= compute.length()) {
      return between;
    }
    const RankTime& whole = rank.summary.whole;
    return compute.empty()
               ? Interval{whole.start_ns, whole.end_ns}
               : Interval{compute.intervals().front().start_ns,
                          std::max(compute.intervals().back().end_ns, rank.steady_until_ns)};
  }

  static void add_event(RankInProgress& rank, const Name& name, int64_t start_ns,
                        int64_t duration_ns) {
    RankTime& whole = rank.summary.whole;
    whole.start_ns = std::min(whole.start_ns, start_ns);
    whole.end_ns = std::max(whole.end_ns, start_ns + duration_ns);
    if (name.role == Role::kCompute || name.role == Role::kCopy) {
      (name.role == Role::kCopy ? rank.copies : rank.compute)
          .push_back({start_ns, start_ns + duration_ns});
    }
    Tally& tally = rank.tallies[&name];
    if (name.kind != "range") {
      tally.all.add(duration_ns);
    }
    if (start_ns >= rank.steady_from_ns) {
      ++tally.steady_count;
      tally.steady_ns += duration_ns;
    }
  }

  static void split_time(RankInProgress& rank) {
    RankSummary& summary = rank.summary;
    const IntervalSet communication(vector_of(rank.exchanges, &Exchange::time));
    const IntervalSet compute(std::move(rank.compute));
    const IntervalSet exposed = communication.subtract(compute);
    const IntervalSet copies =
        IntervalSet(std::move(rank.copies)).subtract(compute).subtract(communication);
    const auto split = [&](Interval time) -> RankTime {
      return {time.start_ns, time.end_ns, compute.length_within(time), exposed.length_within(time),
              copies.length_within(time)};
    };
    summary.communication_ns = communication.length();
    summary.whole =
        rank.tallies.empty() ? RankTime() : split({summary.whole.start_ns, summary.whole.end_ns});
    const Interval steady = steady_time(rank, compute);
    summary.steady = split(steady);
    for (CollectiveSeries& series : summary.collectives) {
      for (Collective& part : series.kept) {
        part.exposed_ns = exposed.length_within(Interval{part.start_ns, part.end_ns});
        part.is_steady = steady.contains(std::midpoint(part.start_ns, part.end_ns));
      }
    }
  }

  static void total_up(RankInProgress& rank, JobSummary& job) {
    std::vector<RankActivity> activities;
    std::vector<RankActivity> compute_parts =
        vector_of(rank.modules, [](const auto& named) { return named.second; });
    for (const auto& [name, tally] : rank.tallies) {
      const std::string kind(name->kind);
      if (kind != "range") {
        (kind == "call" ? job.calls : job.gpu_work)[name->text].merge(tally.all);
      }
      if (name->role != Role::kCommunication && name->role != Role::kHostWait &&
          tally.steady_ns > 0) {
        activities.push_back({kind, name->text, tally.steady_count, tally.steady_ns});
      }
      if (name->role == Role::kCompute) {
        compute_parts.push_back({kind, name->text, tally.all.count, tally.all.total_ns});
      }
    }
    rank.summary.activities = largest(std::move(activities), kActivitiesOfEachKind);
    rank.summary.compute_parts = largest(std::move(compute_parts), kComputePartsOfEachKind);
  }

  const Report& report_;
  std::map<int64_t, RankInProgress> ranks_;
  std::unordered_map<int64_t, RankInProgress*> rank_of_process_, rank_of_stream_, rank_of_thread_;
  std::map<std::pair<std::string_view, std::string>, Name> distinct_names_;
  std::array<std::unordered_map<int64_t, const Name*>, 4> names_;
};

}  // namespace

bool may_hold_many_ranks(const Report& report) {
  return as_integer(report.scalar(
             text("SELECT count(DISTINCT p.rank) > 1 OR (count(DISTINCT p.pid) > 1 AND ("
                  "  EXISTS (FROM stored.kernel_functions f WHERE {}) OR"
                  "  EXISTS (FROM stored.call_names WHERE domain = 'mpi') OR"
                  "  EXISTS (FROM stored.range_labels WHERE domain = 'MPI'))) FROM {}",
                  is_communication_sql(report), kTimedProcesses))) != 0;
}

JobSummary summarize_job(const Report& report, const std::string& source) {
  return Summarizer(*BoundedReport(report)).run(source);
}

}  // namespace warpglass
