// What `diff` says about two reports.
#include "base/error.hpp"
#include "ui/server/route.hpp"
#include "ui/text/comparison_text.hpp"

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
  return comparison_summary_json(comparison)
      .set("tables",
           json_list(comparison.tables, [](const Table& table) { return to_json(table); }))
      .dump();
}

const Route kCompare("compare", compare);

}  // namespace
}  // namespace warpglass
