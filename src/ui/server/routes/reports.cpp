// Which reports there are, and what each holds.
#include "analysis/stats/overview.hpp"
#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/server/route.hpp"

namespace warpglass {
namespace {

std::string reports(Request& request) {
  const auto entry_json = [](const ReportCatalog::Entry& entry) -> Json {
    const FileVersion version = version_of(entry.sources);
    return Json()
        .set("key", entry.key)
        .set("bytes", version.bytes)
        .set("written", version.written_unix_ns / 1'000'000'000)
        .set("version", text("{}/{}", version.changed_unix_ns, version.bytes));
  };
  return Json()
      .set("folder", request.catalog().is_watching())
      .set("largestUpload", kLargestUploadBytes)
      .set("reports", json_list(request.catalog().entries(), entry_json))
      .dump();
}

// Enough to tell a report from its neighbours. It imports nothing and keeps nothing open.
std::string glimpse(Request& request) {
  const Words sources = request.catalog().sources_of(request.word("report"));
  const Path path = sources[0];
  if (sources.size() > 1 || std::filesystem::is_directory(path)) {
    return Json().set("command", "").set("kinds", "a job's ranks").dump();
  }
  if (!looks_like_report(path)) {
    return Json().set("command", "").set("kinds", "to import").dump();
  }
  try {
    const Table runs = Report(path).query(
        "SELECT arg_min(command, id), string_agg(DISTINCT kind, ', ' ORDER BY kind DESC), "
        "  (SELECT max(duration_ns) FROM timed_runs) FROM runs");
    const Row& row = runs.rows.at(0);
    return Json().set("command", row[0]).set("kinds", row[1]).set("duration", row[2]).dump();
  } catch (const Error& error) {
    return Json().set("command", error.what()).set("kinds", "unreadable").dump();
  }
}

std::string summary(Request& request) {
  ViewedReport& viewed = request.report();
  return viewed.look_up([&](const Report& report) {
    const auto texts = [&](const std::string& sql) {
      return json_list(report.query(sql).rows, [](const Row& row) { return Json(row[0]); });
    };
    Overview remarks = read_remarks(report);
    const Words notices = std::exchange(remarks.notices, {});
    return Json()
        .set("command", report.scalar("SELECT arg_min(command, id) FROM timed_runs"))
        .set("source", report.scalar("SELECT arg_min(source, id) FROM timed_runs"))
        .set("duration", viewed.run_ns())
        .set("events", viewed.event_count())
        .set("files", viewed.files().size())
        .set("hasStacks", as_integer(report.scalar(
                              "SELECT 1 FROM stored.api_calls WHERE stack_id > 0 LIMIT 1")) != 0)
        .set("large", viewed.is_large())
        .set("devices", texts("SELECT concat(nullif(count(DISTINCT id), 1) || ' × ', name) "
                              "FROM devices WHERE name <> '' GROUP BY name"))
        .set("warnings", json_list(remark_sentences(remarks)))
        .set("notices", json_list(notices))
        .dump();
  });
}

// `keys` has one on each line. `key` is null unless they are the ranks of a job.
std::string join_ranks(Request& request) {
  const Words keys = split(request.word("keys"), '\n');
  return Json().set("key", request.catalog().join_ranks(keys, request.word("name"))).dump();
}

const Route kJoin("join", join_ranks);
const Route kReports("reports", reports);
const Route kGlimpse("glimpse", glimpse);
const Route kSummary("summary", summary);

}  // namespace
}  // namespace warpglass
