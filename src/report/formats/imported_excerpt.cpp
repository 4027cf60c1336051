#include "report/formats/imported_excerpt.hpp"

#include "base/error.hpp"

namespace warpglass {
namespace {

constexpr const char* kProperty = "excerpt";

}  // namespace

void write_excerpt(const ImportedExcerpt& excerpt, ImportedRun& run, ReportWriter& report) {
  run.properties[kProperty] = excerpt.part;
  run.notices.push_back(excerpt_sentence("The file", excerpt.part));
  if (excerpt.part.empty()) {
    return;
  }
  report.table("parts", "name, start_ns, end_ns, host_start_ns")
      .add({excerpt.part, excerpt.start_ns, excerpt.end_ns, excerpt.host_start_ns});
  TableWriter& steps = report.table("steps",
                                    "process_id, number, start_ns, end_ns, host_start_ns, "
                                    "host_end_ns, kind, sort, name, found_by");
  for (const ImportedExcerpt::Step& step : excerpt.steps) {
    steps.add({step.process_id, step.number, step.start_ns, step.end_ns, step.host_start_ns,
               step.host_end_ns, step.kind, step.sort, step.name, step.found_by});
  }
}

std::optional<std::string> read_excerpt(const Database& report) {
  const Value part =
      report.scalar("SELECT max(value) FROM stored.properties WHERE name = $1", {kProperty});
  return is_known(part) ? std::optional(as_text(part)) : std::nullopt;
}

std::string excerpt_sentence(std::string_view file, std::string_view part) {
  return part.empty()
             ? text("{} is an excerpt, with every event but not every detail.", file)
             : text("{} is an excerpt, so the results cover only {} of the recording.", file, part);
}

}  // namespace warpglass
