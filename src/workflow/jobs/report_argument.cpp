#include "workflow/jobs/report_argument.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "journal/journal_file.hpp"
#include "report/formats/copy_rows.hpp"
#include "report/formats/import.hpp"
#include "report/formats/imported_excerpt.hpp"
#include "report/ingest/ingest.hpp"
#include "report/store/schema.hpp"
#include "report/store/writer.hpp"
#include "workflow/jobs/job.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace fs = std::filesystem;
namespace {

// The reports made for this command alone. A job's files are imported by several threads.
struct ScratchReports {
  std::mutex mutex;
  std::optional<ScratchFolder> folder;
  Path lasting_folder;  // From keep_conversions_in.
  std::map<Path, std::string> names;
  std::map<Path, JoinedFrom> joins;
  std::map<Path, std::mutex> building;
  std::set<std::string> noticed;
};
ScratchReports scratch;

// A command may come to one file several times.
void notice_once(const std::string& sentence) {
  if (const std::scoped_lock lock(scratch.mutex); scratch.noticed.insert(sentence).second) {
    notice("{}", sentence);
  }
}

// A place for a report that report_name calls `name`. The caller holds the mutex.
Path place_for(const std::string& name, const std::string& key, bool may_last) {
  const bool lasts = may_last && !scratch.lasting_folder.empty();
  if (!lasts && !scratch.folder) {
    scratch.folder.emplace();
  }
  const Path folder = (lasts ? scratch.lasting_folder : scratch.folder->path()) / key;
  fs::create_directory(folder);
  Path path = folder / (report_stem(name) + std::string(kReportSuffix));
  scratch.names[path] = name;
  return path;
}

Path journal_of(const Path& report) { return report.string() + std::string(kJournalSuffix); }

Path recover(const Path& journal) {
  if (scratch.lasting_folder.empty()) {
    Path report = recover_report(journal);
    notice("built {} from the journal of an interrupted recording.", report.string());
    return report;
  }
  Path report = converted_report(
      {journal}, journal, [&](const Path& target) { recover_report_apart(journal, target); });
  notice_once(text("{} is the journal of an interrupted recording. It was read and left as it is.",
                   journal.string()));
  return report;
}

// What a narrowed report shows.
void write_part(const Report& report, const Path& target) {
  ReportWriter part;
  for (const StoredTable& table : schema_tables()) {
    if (table.name != "format") {
      copy_rows(report, "FROM stored." + table.name, part.database(), table.name);
    }
  }
  part.finish(target);
}

}  // namespace

Path file_meant_by(const std::string& argument) {
  if (argument.empty()) {
    const std::vector<Path> reports = reports_here();
    if (reports.empty()) {
      fail("there is no report in this folder. Name one, or record one with `warpglass profile`.");
    }
    return file_meant_by(reports.back());
  }
  Path given = argument;
  // Reading a journal replaces it with its report.
  const std::string name = without_report_suffix(
      given.extension() == kJournalSuffix ? Path(given).replace_extension() : given);
  for (const Path& path : {given, Path(argument + std::string(kReportSuffix)),
                           Path(name + std::string(kReportSuffix))}) {
    if (fs::exists(path) && !fs::is_directory(path)) {
      return path;
    }
    if (path.extension() == kReportSuffix && fs::exists(journal_of(path))) {
      return journal_of(path);
    }
  }
  return given;
}

std::vector<Path> reports_here() {
  std::vector<std::pair<fs::file_time_type, Path>> found;
  for (const auto& entry : fs::directory_iterator(".")) {
    const Path name = entry.path().filename();
    const Path report = name.extension() == kJournalSuffix ? name.stem() : name;
    if (report.extension() == kReportSuffix && entry.is_regular_file() &&
        (name != report || !fs::exists(journal_of(report)))) {
      found.emplace_back(entry.last_write_time(), report);
    }
  }
  std::ranges::sort(found);
  const auto paths = std::views::values(found);
  return {paths.begin(), paths.end()};
}

bool names_a_folder(const std::string& argument) {
  return fs::is_directory(argument) && !fs::is_regular_file(argument + std::string(kReportSuffix));
}

void keep_conversions_in(const Path& folder) { scratch.lasting_folder = folder; }

Path converted_report(const std::vector<Path>& sources, const std::string& name,
                      const std::function<void(const Path& target)>& build,
                      const JoinedFrom& joined) {
  std::string version = name;
  for (const Path& source : sources) {
    std::error_code missing;
    version += text("\n{} {} {}", source.string(), fs::file_size(source, missing),
                    fs::last_write_time(source, missing).time_since_epoch().count());
  }
  std::unique_lock lock(scratch.mutex);
  Path path = place_for(name, text("{:x}", std::hash<std::string>()(version)), true);
  scratch.joins[path] = joined;
  std::mutex& building = scratch.building[path];
  lock.unlock();
  if (const std::scoped_lock only_builder(building); !fs::exists(path)) {
    build(path);
  }
  return path;
}

JoinedFrom joined_from(const Report& report) {
  const std::scoped_lock lock(scratch.mutex);
  const auto known = scratch.joins.find(report.path());
  return known != scratch.joins.end() ? known->second : JoinedFrom();
}

void import_report(const Path& source, const Path& target) {
  ReportWriter imported;
  if (import_file(source, imported) == ImportedExtent::kEven) {
    imported.finish(target);
    return;
  }
  const ScratchFolder folder;
  imported.finish(folder.path() / "excerpt");
  // It lists only the steps that are whole.
  write_part(*open_selection(folder.path() / "excerpt", {.steps = "1:"}), target);
}

Path report_file(const std::string& argument) {
  Path path = file_meant_by(argument);
  if (predates_its_journal(path)) {
    notice_once(text(
        "{} is from before the recording in {}, which is running or was cut. Name that file to "
        "read it.",
        path.string(), journal_of(path).string()));
  }
  const bool is_implied_journal = path.extension() == kJournalSuffix && path != argument;
  if (is_implied_journal || looks_like_journal(path)) {
    return recover(path);
  }
  if (looks_like_report(path) || path.extension() == kReportSuffix) {
    return path;
  }
  if (looks_like_summary(path)) {
    fail(
        "{} is a summary of ranks, which only `warpglass ranks` reads. Give the reports "
        "themselves.",
        path.string());
  }
  return converted_report({path}, path, [&](const Path& target) { import_report(path, target); });
}

std::unique_ptr<Report> open_report(const std::string& argument, const Selection& selection) {
  check_selection(selection);
  if (names_a_folder(argument)) {
    return open_reports({argument}, selection);
  }
  auto report = open_selection(report_file(argument), selection);
  if (const std::optional<std::string> part = read_excerpt(*report)) {
    notice_once(printable(excerpt_sentence(report_name(*report), *part)));
  }
  return report;
}

Path file_of(const Report& report) {
  if (!read_part(report)) {
    return report.path();
  }
  const std::string name = report_name(report);
  std::unique_lock lock(scratch.mutex);
  Path path = place_for(name, std::to_string(scratch.names.size()), false);
  lock.unlock();
  write_part(report, path);
  return path;
}

std::string report_name(const Report& report) {
  const std::scoped_lock lock(scratch.mutex);
  const auto known = scratch.names.find(report.path());
  return known != scratch.names.end() ? known->second : report.path().string();
}

std::string report_stem(const Path& path) {
  Path name = (path.has_filename() ? path : path.parent_path()).filename();
  if (name.extension() == kReportSuffix) {
    return name.stem();
  }
  for (const char* ending : {".gz", ".json", ".trace", ".pt", ".sqlite", ".csv", ".txt"}) {
    name = name.extension() == ending ? name.stem() : name;
  }
  return name == "." || name == ".." || name.empty() ? "report" : name.string();
}

}  // namespace warpglass
