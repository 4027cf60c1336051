// What `diff` says about two reports.
#include "analysis/compare/comparison.hpp"
#include "base/error.hpp"
#include "server/route.hpp"

namespace warpglass {
namespace {

std::string compare(Request& request) {
  const auto summarize = [&](std::string_view parameter) {
    ViewedReport& viewed = request.report(parameter);
    if (viewed.is_over_limit() && !request.has("anyway")) {
      fail("{} is too large to be analysed whole without being asked.", request.word(parameter));
    }
    return std::span(&viewed.run_summary(), 1);
  };
  const Comparison comparison = compare_runs(summarize("report"), summarize("after"));
  const auto time_json = [](const TimeChange& time) -> Json {
    return Json()
        .set("what", time.what)
        .set("before", time.before_ns)
        .set("after", time.after_ns)
        .set("change", time.change)
        .set("noise", time.noise)
        .set("outcome", name_of(time.outcome));
  };
  const auto finding_json = [](const FindingChange& finding) -> Json {
    return Json()
        .set("rule", finding.rule)
        .set("subject", finding.subject)
        .set("title", finding.title)
        .set("state", finding.state)
        .set("before", finding.before_saving_ns)
        .set("after", finding.after_saving_ns);
  };
  return Json()
      .set("times", json_list(comparison.times, time_json))
      .set("sentences", json_list(comparison.sentences))
      .set("caveats", json_list(comparison.caveats))
      .set("findings", json_list(comparison.findings, finding_json))
      .set("tables",
           json_list(comparison.tables, [](const Table& table) { return to_json(table); }))
      .dump();
}

const Route kCompare("compare", compare);

}  // namespace
}  // namespace warpglass
