#include "analysis/stats/overview.hpp"

#include <map>

#include "analysis/timeline/intervals.hpp"
#include "base/error.hpp"

namespace warpglass {
namespace {

// `sql` gives a name, a count, a time, bytes and how many never finished, the most time first.
Ranking rank(const Report& report, const std::string& sql, size_t rows, Overview& overview) {
  Ranking ranking;
  for (const Row& row : report.query(sql).rows) {
    const NamedTotal total{as_text(row[0]), as_integer(row[1]), as_integer(row[2]),
                           as_integer(row[3])};
    if (ranking.top.size() < rows) {
      ranking.top.push_back(total);
    }
    ++ranking.names;
    ranking.all.count += total.count;
    ranking.all.total_ns += total.total_ns;
    ranking.all.bytes += total.bytes;
    if (as_integer(row[4]) > 0) {
      overview.open.push_back({total.name, as_integer(row[4])});
    }
  }
  return ranking;
}

// Groups `table` by `key` and its thread or stream, and only then looks at `names`.
std::string ranking_sql(std::string_view table, std::string_view key, std::string_view owner,
                        std::string_view name, std::string_view names,
                        std::string_view bytes = "0") {
  return text(
      "SELECT {3}, sum(n)::BIGINT, sum(ns)::BIGINT AS ns, sum(bytes)::BIGINT, sum(open)::BIGINT "
      "FROM (SELECT {1}, {2}_id AS owner, count(*) AS n, sum(duration_ns) AS ns,"
      "             sum({5}) AS bytes, count(*) - count(duration_ns) AS open"
      "      FROM stored.{0} GROUP BY ALL) g {4} "
      "WHERE owner IN (SELECT id FROM {2}s WHERE run_id IN (SELECT id FROM timed_runs)) "
      "GROUP BY 1 ORDER BY ns DESC, 1",
      table, key, owner, name, names, bytes);
}

std::vector<DeviceUse> device_use(const Report& report) {
  struct Work {
    std::string name;
    std::vector<Interval> kernels;
    std::vector<Interval> copies;
  };
  std::map<std::pair<int64_t, int64_t>, Work> devices;
  std::map<int64_t, Work*> by_stream;
  const Table streams = report.query(
      "SELECT s.id, s.run_id, s.device, d.name FROM streams s "
      "LEFT JOIN devices d ON d.id = s.device AND d.run_id = s.run_id "
      "WHERE s.run_id IN (SELECT id FROM timed_runs)");
  for (const Row& row : streams.rows) {
    Work& work = devices[{as_integer(row[1]), as_integer(row[2])}];
    work.name = as_text(row[3]);
    by_stream[as_integer(row[0])] = &work;
  }
  for (const std::string_view table : {"kernels", "graph_launches", "memory_ops"}) {
    const auto list = table == "memory_ops" ? &Work::copies : &Work::kernels;
    report.scan(text("SELECT stream_id, start_ns, duration_ns FROM stored.{}", table),
                [&](const Batch& batch) {
                  for (size_t row = 0; row < batch.rows(); ++row) {
                    const auto work = by_stream.find(batch.integer(row, 0));
                    const int64_t start_ns = batch.integer(row, 1);
                    if (work != by_stream.end()) {
                      (work->second->*list).push_back({start_ns, start_ns + batch.integer(row, 2)});
                    }
                  }
                });
  }
  std::vector<DeviceUse> uses;
  for (auto& [key, work] : devices) {
    const IntervalSet kernels(std::move(work.kernels));
    const IntervalSet busy = kernels.unite(IntervalSet(std::move(work.copies)));
    if (!busy.empty()) {
      uses.push_back({key.second, work.name, kernels.length(), busy.length(),
                      busy.intervals().back().end_ns - busy.intervals().front().start_ns});
    }
  }
  return uses;
}

}  // namespace

Overview compute_overview(const Report& report, size_t rows) {
  Overview overview;
  const Row run = report
                      .query(
                          "SELECT arg_min(command, id), max(duration_ns), max(cut),"
                          " (SELECT count(*) FROM stored.marks) +"
                          " (SELECT count(*) FROM stored.cpu_samples) FROM timed_runs")
                      .rows.at(0);
  overview.command = as_text(run[0]);
  overview.duration_ns = as_integer(run[1]);
  overview.cut = as_text(run[2]);
  overview.devices = device_use(report);
  overview.ranges =
      rank(report,
           ranking_sql("ranges", "label_id", "thread", "concat(nullif(domain, '') || ':', name)",
                       "JOIN stored.range_labels l ON l.id = g.label_id"),
           rows, overview);
  const auto rank_calls = [&](std::string_view condition) {
    const std::string names = text(
        "JOIN stored.call_names c ON c.id = g.name_id AND domain {} ('cuda', 'driver')", condition);
    return rank(report, ranking_sql("api_calls", "name_id", "thread", "name", names), rows,
                overview);
  };
  overview.calls = rank_calls("IN");
  overview.other_events = as_integer(run[3]) + rank_calls("NOT IN").all.count;
  overview.kernels = rank(report,
                          ranking_sql("kernels", "config_id", "stream", "short_name",
                                      "JOIN stored.launch_configs c ON c.id = g.config_id "
                                      "JOIN stored.kernel_functions f ON f.id = c.function_id"),
                          rows, overview);
  overview.copies = rank(report, ranking_sql("memory_ops", "kind", "stream", "kind", "", "bytes"),
                         rows, overview);
  const Table remarks = report.query(
      "SELECT source || ': ' || reason, sum(count)::BIGINT FROM losses GROUP BY 1 "
      "UNION ALL SELECT DISTINCT text, NULL FROM notices ORDER BY 1");
  for (const Row& row : remarks.rows) {
    if (is_known(row[1])) {
      overview.losses.push_back({as_text(row[0]), as_integer(row[1])});
    } else {
      overview.notices.push_back(as_text(row[0]));
    }
  }
  return overview;
}

}  // namespace warpglass
