#include <algorithm>
#include <cstdlib>
#include <memory>

#include "analysis/stats/statistics.hpp"
#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/closing.hpp"
#include "cli/command.hpp"
#include "cli/job.hpp"
#include "cli/query_output.hpp"
#include "cli/report_argument.hpp"
#include "render/json.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

struct StatsRequest {
  std::vector<Statistic> statistics;
  bool named = false;  // The user chose them, so an empty one is worth a notice.
  Words formats;
  Words outputs = {"-"};
  std::string time_unit = "ns";
  bool quiet = false;
  bool overwrite = false;
};

// The lists of reports, formats and outputs pair up, and a short list repeats its last entry.
template <class T>
const T& entry(const std::vector<T>& list, size_t index) {
  return list[std::min(index, list.size() - 1)];
}

std::vector<Path> user_folders(const Words& named) {
  std::vector<Path> folders;
  if (const char* config = std::getenv("XDG_CONFIG_HOME")) {
    folders.push_back(Path(config) / "warpglass/stats");
  } else if (const char* home = std::getenv("HOME")) {
    folders.push_back(Path(home) / ".config/warpglass/stats");
  }
  for (const std::string& folder : named) {
    if (!std::filesystem::is_directory(folder)) {
      fail("--report-dir {} is not a folder. Name one that holds .sql files.", folder);
    }
    folders.emplace_back(folder);
  }
  return folders;
}

std::string short_time_unit(const std::string& unit) {
  return unit[0] == 'n'                                ? "ns"
         : unit[0] == 'u' || unit.starts_with("micro") ? "us"
         : unit[0] == 'm'                              ? "ms"
                                                       : "s";
}

bool is_for_people(std::string_view format) { return format == "column" || format == "table"; }

std::string format_of(const StatsRequest& request, size_t index) {
  if (request.formats.empty()) {
    return entry(request.outputs, index) == "-" ? "column" : "csv";
  }
  const std::string& format = entry(request.formats, index);
  return format == "text" ? "column" : format;
}

int64_t write_to_file(const Report& report, const StatsRequest& request, size_t index) {
  const Statistic& statistic = entry(request.statistics, index);
  const std::string format = format_of(request, index);
  const std::string& output = entry(request.outputs, index);
  const std::string path =
      text("{}_{}{}.{}", output == "." ? Path(report.path()).replace_extension().string() : output,
           statistic.name, statistic.kernel_name == "full" ? "" : "_" + statistic.kernel_name,
           is_for_people(format) ? "txt" : format);
  if (!request.overwrite && std::filesystem::exists(path)) {
    fail("{} exists. Pass --force-overwrite true, or another -o.", path);
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "we"), std::fclose);
  if (!file) {
    fail("cannot write {}: {}.", path, system_error_text());
  }
  const int64_t rows = write_query(report, statistic.sql, {format, request.time_unit}, file.get());
  if (std::fflush(file.get()) != 0) {
    fail("cannot write {}: {}.", path, system_error_text());
  }
  if (!request.quiet) {
    notice("wrote {}", path);
  }
  return rows;
}

void write_statistics(const Report& report, const StatsRequest& request, FILE* out) {
  const size_t count =
      std::max({request.statistics.size(), request.formats.size(), request.outputs.size()});
  // Several reports as JSON make one object, so that the output stays one document.
  const bool in_object =
      count > 1 && request.outputs == Words{"-"} && request.formats == Words{"json"};
  int64_t all_rows = 0;
  for (size_t i = 0; i < count; ++i) {
    const Statistic& statistic = entry(request.statistics, i);
    prepare_statistic(report, statistic);
    QueryOutput output{format_of(request, i), request.time_unit};
    if (in_object) {
      fmt::print(out, "{}{}: ", i == 0 ? '{' : ',', Json(statistic.name).dump());
    } else if (is_for_people(output.format) && !request.quiet) {
      const std::string title = printable(text("{} ({})", statistic.title, statistic.name));
      output.title = text("{}{}\n\n", all_rows > 0 ? "\n" : "", Style(out).bold(title));
    } else if (i > 0 && entry(request.outputs, i) == "-") {
      std::fputc('\n', out);
    }
    const int64_t rows = entry(request.outputs, i) == "-"
                             ? write_query(report, statistic.sql, output, out)
                             : write_to_file(report, request, i);
    if (rows == 0 && request.named && !request.quiet) {
      notice("{} is empty: {} holds no such events.", statistic.name, report.path().string());
    }
    all_rows += rows;
  }
  if (in_object) {
    std::fputs("}\n", out);
  }
  if (all_rows == 0 && !request.named && !request.quiet) {
    notice("{} holds no calls, ranges or GPU work.", report.path().string());
  }
}

int run_stats(Options& options) {
  StatsRequest request;
  Words paths;
  Words names;
  Words folders;
  bool lists = false;
  options.values("files", paths, "A report, or a job's reports or folder; by default the newest");
  options.list("-r,--report,--reports", names, "NAME[:base|:mangled], or a file of SQL");
  options.list("-f,--format", request.formats, "column, table, csv, tsv or json");
  options.list("-o,--output", request.outputs,
               "Write BASE_<report>.csv; . is the report's name and - standard output");
  options.choice("--timeunit", request.time_unit,
                 {"ns", "nsec", "nanoseconds", "us", "usec", "microseconds", "ms", "msec",
                  "milliseconds", "s", "sec", "seconds"},
                 "The unit of times");
  options.flag("-q,--quiet", request.quiet, "No titles or notices");
  options.boolean("--force-overwrite", request.overwrite, "Replace output files");
  options.values("--report-dir", folders, "A folder with more reports, as NAME.sql");
  options.flag("--help-reports", lists, "List the reports");
  options.ignored("--force-export", true, "statistics are read straight from the report");
  options.ignored("--sqlite", true, "statistics are read straight from the report");
  options.examples(
      "  warpglass stats\n"
      "  warpglass stats -r cuda_gpu_kern_sum:base,nvtx_sum -f csv -o run1 run1.warpglass\n");
  options.parse();

  const std::vector<Statistic> known = known_statistics(user_folders(folders));
  if (lists) {
    for (const Statistic& statistic : known) {
      fmt::print("{:<24}{}\n", statistic.name, statistic.title);
    }
    return 0;
  }
  for (const std::string& format : request.formats) {
    if (std::ranges::count(split("text column table csv tsv json", ' '), format) == 0) {
      fail<UsageError>("`{}` is not a format. Use column, table, csv, tsv or json.", format);
    }
  }
  if (request.outputs.empty()) {
    fail<UsageError>("-o needs a name, or - for standard output.");
  }
  for (const std::string& name : names) {
    request.statistics.push_back(choose_statistic(name, known));
  }
  request.named = !names.empty();
  if (!request.named) {
    request.statistics = default_statistics(known);
  }
  request.time_unit = short_time_unit(request.time_unit);
  write_statistics(*open_reports(paths), request, stdout);
  return 0;
}

const Command kStats("stats", Command::kRead, "Print statistics of a report", run_stats);

}  // namespace

void print_default_stats(const Report& report, FILE* out) {
  write_statistics(report, {default_statistics(known_statistics())}, out);
}

}  // namespace warpglass
