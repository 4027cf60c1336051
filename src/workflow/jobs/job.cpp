#include "workflow/jobs/job.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "analysis/attach/sampled_job.hpp"
#include "analysis/watch/watch_summary.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/projections.hpp"
#include "journal/journal_file.hpp"
#include "report/formats/import.hpp"
#include "report/formats/imported_excerpt.hpp"
#include "report/formats/merge.hpp"
#include "report/store/schema.hpp"
#include "workflow/jobs/job_files.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace fs = std::filesystem;
namespace {

// Each may be importing a large trace.
constexpr unsigned kMostReaders = 8;

// A folder's reports or, where it has none, its traces, or else its summaries. The order keeps an
// export that lies beside its report from counting twice.
Words files_in(const Path& folder) {
  std::set<std::string> reports;
  std::set<std::string> others;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const Path& path = entry.path();
    const Path report = path.extension() == kJournalSuffix ? Path(path).replace_extension() : path;
    if (entry.is_regular_file()) {
      (report.extension() == kReportSuffix ? reports : others).insert(report.string());
    }
  }
  Words files(reports.begin(), reports.end());
  for (const auto is_wanted : {looks_like_timeline, looks_like_summary}) {
    if (files.empty()) {
      std::ranges::copy_if(others, std::back_inserter(files), is_wanted);
    }
  }
  if (files.empty()) {
    fail(
        "the folder {} holds no report, PyTorch trace or nsys export. Name the folder that holds "
        "the files themselves.",
        folder.string());
  }
  return files;
}

struct FileSummary {
  JobSummary summary;
  std::string excerpt_part;  // Empty where the file has every event of its recording.
};

FileSummary summarize_file(const std::string& file, const Selection& selection) {
  if (looks_like_summary(file)) {
    if (!selection.is_whole()) {
      fail("{} is a summary, which has no parts. Give --steps or --time when making it.", file);
    }
    return {read_summary(file)};
  }
  const auto report = open_report(file, selection);
  if (is_watch_history(*report)) {
    fail("{} {}", file, kHistoryHasNoTimeline);
  }
  if (is_of_attach(*report)) {
    fail(
        "{} is from `attach`, and has no kernels or collectives to compare ranks by. Give it alone "
        "to `warpglass analyze`.",
        file);
  }
  return {summarize_job(*report, report_name(*report)), read_excerpt(*report).value_or("")};
}

JobSummary summarize_files(const Words& files, const Selection& selection = {}) {
  JobSummary job;
  std::set<std::string> parts;
  std::mutex merging;
  for_each_in_parallel(files.size(), kMostReaders, [&](size_t index) {
    FileSummary one = summarize_file(files[index], selection);
    const std::scoped_lock lock(merging);
    job.merge(std::move(one.summary));
    parts.insert(one.excerpt_part);
  });
  if (parts.size() > 1) {
    fail(
        "the files are excerpts of different parts of their recordings, so they cannot be joined. "
        "Export each with --whole, or with the same --steps.");
  }
  return job;
}

struct JobFiles {
  JobSummary summary;  // With one window of each rank.
  std::vector<RankSummary> other_windows;
};

// A summary of ranks stands for files that may be on another machine, so it stays whole.
JobFiles read_job(Words files, const Selection& selection = {}) {
  if (files.size() == 1 || std::ranges::any_of(files, looks_like_summary)) {
    return {summarize_files(files, selection)};
  }
  JobSummary summary = summarize_files(files);
  ExtraFiles extra = find_extra_files(summary);
  size_t left_out = 0;
  for (const std::string& file : extra.bystanders) {
    notice("{} is left out, since it has no rank, GPU work or communication.", file);
    left_out += std::erase(files, file);
  }
  for (const RankSummary& window : extra.other_windows) {
    left_out += std::erase(files, window.source);
  }
  return {left_out > 0 || !selection.is_whole() ? summarize_files(files, selection)
                                                : std::move(summary),
          std::move(extra.other_windows)};
}

// The time between two windows was not traced, and would count as idle.
JobSummary summarize_one_window(const Words& files, const Selection& selection) {
  JobFiles job = read_job(files, selection);
  if (!job.other_windows.empty()) {
    notice("this covers one of several traced windows, that of {}. To see another, name its files.",
           job.summary.ranks.front().source);
  }
  return std::move(job.summary);
}

Path merge(const Words& files, const Words& arguments, const Selection& selection = {}) {
  const auto [summary, other_windows] = read_job(files);
  const JobAnalysis job = analyze_job(summary);
  for (const std::string& doubt : job.doubts) {
    notice("{}", doubt);
  }
  std::vector<MergePart> parts;
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankResult& rank = job.ranks[index];
    const RankSummary& own = summary.ranks[index];
    const auto add = [&](const RankSummary& window) {
      const Path path = report_file(window.source);
      const int64_t zero_unix_ns = rank.zero_unix_ns + (window.start_unix_ns - own.start_unix_ns);
      auto part = std::ranges::find(parts, path, &MergePart::path);
      part = part != parts.end() ? part : parts.insert(part, {path, zero_unix_ns});
      part->ranks[rank.pid] = rank.rank;
    };
    add(own);
    for (const RankSummary& window : other_windows) {
      if (std::tie(window.host, window.pid, window.rank) == std::tie(own.host, own.pid, own.rank)) {
        add(window);
      }
    }
  }
  const std::string name = arguments.size() == 1
                               ? arguments[0]
                               : text("{} and {} more", arguments[0], arguments.size() - 1);
  return converted_report(vector_of(parts, &MergePart::path), name,
                          [&](const Path& target) { merge_reports(parts, target); },
                          {arguments, selection});
}

// Stops at the first sign that the files are no job, which for repeated runs is the first file.
// A file may be another window of a rank's process, or a front end's, which has no GPU.
bool are_distinct_ranks(const Words& files) {
  std::map<int64_t, int64_t> pids;
  for (const std::string& file : files) {
    const Report report(report_file(file));
    const Table ranks = report.query(
        "SELECT rank, min(pid) FROM stored.processes WHERE rank IS NOT NULL GROUP BY rank");
    const auto is_new_or_same = [&](const Row& row) {
      const auto [known, is_new] = pids.try_emplace(as_integer(row[0]), as_integer(row[1]));
      return is_new || (known->second == as_integer(row[1]) && !looks_like_report(file));
    };
    const bool fits = ranks.rows.empty()
                          ? !is_known(report.scalar("SELECT min(id) FROM stored.streams"))
                          : std::ranges::count_if(ranks.rows, is_new_or_same) > 0;
    if (!fits) {
      return false;
    }
  }
  return pids.size() > 1;
}

}  // namespace

Words files_of(const Words& arguments) {
  Words files;
  for (const std::string& argument : arguments) {
    std::ranges::move(names_a_folder(argument) ? files_in(argument) : Words{argument},
                      std::back_inserter(files));
  }
  return files.empty() ? Words{""} : files;
}

JobSummary summarize_arguments(const Words& arguments, const Selection& selection) {
  check_selection(selection);
  return summarize_one_window(files_of(arguments), selection);
}

std::unique_ptr<Report> open_reports(const Words& arguments, const Selection& selection) {
  check_selection(selection);
  const Words files = files_of(arguments);
  return open_report(files.size() == 1 ? files[0] : merge(files, arguments, selection).string(),
                     selection);
}

Words runs_of(const Words& arguments) {
  std::vector<Words> groups(1);
  for (const std::string& argument : arguments) {
    (names_a_folder(argument) ? groups.emplace_back() : groups.front()).push_back(argument);
  }
  Words runs;
  for (const Words& group : groups) {
    const Words files = group.empty() ? Words() : files_of(group);
    const bool is_job = files.size() > 1 && are_distinct_ranks(files);
    std::ranges::copy(is_job ? Words{merge(files, group)} : files, std::back_inserter(runs));
  }
  return runs;
}

std::unique_ptr<JobAnalysis> analyze_ranks(const Report& report, const std::string& name) {
  if (!may_hold_many_ranks(report) || is_watch_history(report) || is_of_attach(report)) {
    return nullptr;
  }
  const JobSummary summary = summarize_job(report, name);
  return summary.ranks.size() > 1 ? std::make_unique<JobAnalysis>(analyze_job(summary)) : nullptr;
}

Job open_job(const Words& arguments, const Selection& selection) {
  check_selection(selection);
  const Words files = files_of(arguments);
  Job job;
  if (files.size() > 1) {
    job.ranks = std::make_unique<JobAnalysis>(analyze_job(summarize_one_window(files, selection)));
    job.report = open_report(job.ranks->ranks[job.ranks->focus].source, selection);
    if (job.ranks->ranks.size() == 1) {
      job.ranks.reset();
    }
    return job;
  }
  job.report = open_report(files[0], selection);
  job.ranks = analyze_ranks(*job.report, report_name(*job.report));
  return job;
}

}  // namespace warpglass
