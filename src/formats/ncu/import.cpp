// Reads `ncu --csv`: the details page, with a row for each metric, and the raw page, with a column
// for each. The file has no times of day, so the launches are laid end to end.
#include "formats/import.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "formats/imported_timeline.hpp"
#include "formats/ncu/local_numbers.hpp"
#include "formats/ncu/metrics.hpp"
#include "formats/ncu/table.hpp"

namespace warpglass {
namespace {

constexpr std::string_view kDuration = "gpu__time_duration.sum";
constexpr double kLargestCount = 1e17;
constexpr double kLongestKernelNs = 86'400e9;

struct Reading {
  std::string_view name;
  std::string_view unit;
  std::string_view value;
  int64_t line = 0;
};

struct Metric {
  std::optional<double> value;
  std::string unit;
};

bool is_metric(std::string_view heading) { return heading.find("__") != std::string_view::npos; }

struct Launch {
  const NcuTable* table = nullptr;
  const CsvRecord* row = nullptr;    // Its first.
  const CsvRecord* units = nullptr;  // Of the raw page.
  std::vector<const CsvRecord*> rows;
  std::map<std::string, Metric, std::less<>> metrics;
  std::string device_name;

  std::string_view field(std::string_view heading) const { return row->at(table->column(heading)); }

  std::vector<Reading> readings() const {
    const std::optional<size_t> name = table->column("Metric Name");
    const std::optional<size_t> unit = table->column("Metric Unit");
    const std::optional<size_t> value = table->column("Metric Value");
    const std::vector<std::string_view>& headings = table->header.fields;
    std::vector<Reading> found;
    for (const CsvRecord* own : rows) {
      if (!own->at(name).empty()) {
        found.push_back({own->at(name), own->at(unit), own->at(value), own->line});
      }
      for (size_t column = 0; !name && column < headings.size(); ++column) {
        if (is_metric(headings[column]) && !own->at(column).empty()) {
          found.push_back(
              {headings[column], units ? units->at(column) : "", own->at(column), own->line});
        }
      }
    }
    return found;
  }

  std::optional<int64_t> count(std::string_view metric) const {
    const auto found = metrics.find(metric);
    const bool is_known = found != metrics.end() && found->second.value &&
                          std::abs(*found->second.value) < kLargestCount;
    return is_known ? std::optional(std::llround(*found->second.value)) : std::nullopt;
  }
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The runs of digits in "(256, 1, 1)" or "7.5".
std::vector<int64_t> integers_in(std::string_view text) {
  std::vector<int64_t> integers;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); (at = std::find_if(at, end, is_digit)) != end;) {
    at = std::from_chars(at, end, integers.emplace_back()).ptr;
  }
  return integers;
}

// An id, which a spreadsheet may have given thousands separators or decimals.
int64_t identifier(std::string_view text) {
  std::string digits(text.substr(0, text.ends_with(".0") ? text.size() - 2 : text.size()));
  std::erase_if(digits, [](char letter) { return !is_digit(letter); });
  return digits.empty() ? 0 : integers_in(digits).front();
}

// ncu drops the first bracket of "<unnamed>::", which stands for an anonymous namespace.
std::string whole_name(std::string_view kernel) {
  std::string name(kernel);
  const size_t at = name.find("unnamed>::");
  return at != std::string::npos && (at == 0 || name[at - 1] == ' ') ? name.insert(at, "<") : name;
}

class NcuImport {
 public:
  NcuImport(const Path& source, ReportWriter& report)
      : source_(source),
        file_(read_ncu_tables(source)),
        numbers_(source, file_.is_untouched),
        report_(report),
        writer_(report) {}

  void run() {
    if (file_.tables.empty()) {
      fail(
          "{} has no CSV header with \"ID\" and \"Kernel Name\". Run ncu with --csv, and look in "
          "the file for errors of its own.",
          source_.string());
    }
    for (const NcuTable& table : file_.tables) {
      read_table(table);
    }
    if (launches_.empty()) {
      refuse(file_.tables.back().header.line, "no launch follows this header");
    }
    for (Launch& launch : launches_) {
      for (const Reading& reading : launch.readings()) {
        numbers_.observe(reading.value, reading.line);
      }
    }
    for (Launch& launch : launches_) {
      read_metrics(launch);
      write(launch);
      launch.metrics.clear();
    }
    write_run();
  }

 private:
  [[noreturn]] void refuse(int64_t line, std::string_view problem) const {
    fail("{}, line {}: {}. Export it again with `ncu --import REPORT --csv --page raw`.",
         source_.string(), line, problem);
  }

  void read_table(const NcuTable& table) {
    const std::optional<size_t> id = table.column("ID");
    const std::optional<size_t> pid = table.column("Process ID");
    const std::optional<size_t> kernel = table.column("Kernel Name");
    const std::optional<size_t> name = table.column("Metric Name");
    const std::optional<size_t> unit = table.column("Metric Unit");
    const std::optional<size_t> value = table.column("Metric Value");
    const std::vector<std::string_view>& headings = table.header.fields;
    if (!id ||
        (name || value ? !name || !value || !unit : std::ranges::none_of(headings, is_metric))) {
      refuse(table.header.line,
             "the header needs \"ID\", and either \"Metric Name\", \"Metric Unit\" and "
             "\"Metric Value\" or a column for each metric");
    }
    const size_t fewest_fields =
        value ? std::max({*name, *unit, *value}) + 1
              : headings.rend() - std::find_if(headings.rbegin(), headings.rend(), is_metric);
    const CsvRecord* units = nullptr;
    std::map<std::pair<std::string_view, std::string_view>, size_t> known;
    for (const CsvRecord& row : table.rows) {
      if (row.at(id).empty() && row.at(kernel).empty() && known.empty()) {
        units = &row;
        continue;
      }
      if (row.at(id).empty() || !is_digit(row.at(id)[0])) {
        if (row.fields.size() >= fewest_fields && !row.at(kernel).empty()) {
          refuse(row.line, text("the launch's ID is \"{:.40}\", not a number", row.at(id)));
        }
        file_.skip(row.line);
        continue;
      }
      const auto is_filled = [](std::string_view field) { return !field.empty(); };
      if (row.fields.size() < fewest_fields ||
          std::any_of(row.fields.begin() + std::min(row.fields.size(), headings.size()),
                      row.fields.end(), is_filled)) {
        refuse(row.line, text("the row has {} fields where the header has {}", row.fields.size(),
                              headings.size()));
      }
      const auto [entry, is_new] = known.try_emplace({row.at(id), row.at(pid)}, launches_.size());
      Launch& launch =
          is_new ? launches_.emplace_back(Launch{&table, &row, units}) : launches_[entry->second];
      if (launch.row->at(kernel) != row.at(kernel) || row.at(kernel).empty()) {
        refuse(row.line, text("the kernel's name is missing, or is not that of ID {} on line {}",
                              row.at(id), launch.row->line));
      }
      launch.rows.push_back(&row);
    }
  }

  void read_metrics(Launch& launch) const {
    for (const Reading& reading : launch.readings()) {
      convert(reading, launch);
    }
    const std::optional<size_t> rule = launch.table->column("Rule Description");
    for (const CsvRecord* row : launch.rows) {
      for (const QuotedMetric& metric : metrics_quoted_in(std::string(row->at(rule)))) {
        launch.metrics.insert({std::string(metric.name), {metric.value, std::string(metric.unit)}});
      }
    }
  }

  void convert(const Reading& reading, Launch& launch) const {
    if (reading.name == "device__attribute_display_name") {
      launch.device_name = reading.value;
      return;
    }
    // A metric with instances reads "total (each; each)", or in old versions "each; each".
    const std::string_view total = reading.value.substr(0, reading.value.find(" ("));
    const BaseUnit unit = base_unit(reading.unit);
    const std::string name = cupti_metric_name(reading.name, unit.name);
    const std::optional<double> value = numbers_.parse(total, reading.line);
    const bool is_missing = total.empty() || total.ends_with("n/a") || total.ends_with("nan") ||
                            total == "N/A" || total == "inf";
    if (!value && !is_missing) {
      // Settings such as "CachePreferNone" and lists of names have no unit.
      if (total.find(';') != std::string_view::npos ||
          (reading.unit.empty() &&
           (!is_digit(total[0]) || total.find_first_of("x:") != std::string_view::npos))) {
        return;
      }
      refuse(reading.line,
             text("{} is \"{:.40}\", which is no number", reading.name, reading.value));
    }
    if (name == kDuration && value &&
        (unit.name != "ns" || *value < 0 || *value * unit.scale > kLongestKernelNs)) {
      refuse(reading.line,
             text("the duration is \"{:.40}\" in the unit \"{:.20}\", which is no time",
                  reading.value, reading.unit));
    }
    if (const auto known = launch.count(kDuration);
        name == kDuration && known && value &&
        std::abs(*value * unit.scale - *known) > 0.01 * *known + 10) {
      refuse(reading.line, text("ID {} has a second duration, as when two outputs are joined "
                                "without the second header",
                                launch.field("ID")));
    }
    launch.metrics.insert(
        {name, {value ? std::optional(*value * unit.scale) : std::nullopt, unit.name}});
  }

  static std::array<int64_t, 3> dimensions(const Launch& launch, std::string_view heading,
                                           std::string_view kind) {
    const std::vector<int64_t> sizes = integers_in(launch.field(heading));
    if (sizes.size() == 3) {
      return {sizes[0], sizes[1], sizes[2]};
    }
    const auto size = [&](char axis) {
      return launch.count(text("launch__{}_dim_{}", kind, axis));
    };
    return {size('x').value_or(launch.count(text("launch__{}_size", kind)).value_or(0)),
            size('y').value_or(1), size('z').value_or(1)};
  }

  int note_device(const Launch& launch) {
    const auto attribute = [&](const char* name) {
      return launch.count(text("device__attribute_{}", name));
    };
    const auto index =
        static_cast<int>(attribute("device_index").value_or(identifier(launch.field("Device"))));
    std::vector<int64_t> capability = integers_in(launch.field("CC"));
    capability.resize(capability.empty() ? 0 : 2);
    const auto memory_khz = attribute("memory_clock_rate");
    const auto bus_bits = attribute("global_memory_bus_width");
    run_.devices.insert(
        {index,
         {.name = launch.device_name,
          .compute_major =
              capability.empty() ? attribute("compute_capability_major") : capability[0],
          .compute_minor =
              capability.empty() ? attribute("compute_capability_minor") : capability[1],
          .sm_count = attribute("multiprocessor_count") ? attribute("multiprocessor_count")
                                                        : launch.count("launch__sm_count"),
          .clock_khz = attribute("clock_rate"),
          .memory_bytes = attribute("total_memory"),
          .memory_bytes_per_second =
              memory_khz && bus_bits
                  ? std::optional(std::llround(2e3 * *memory_khz * *bus_bits / 8))
                  : std::nullopt,
          .l2_bytes = attribute("l2_cache_size")}});
    return index;
  }

  Id stream_id(const Launch& launch) {
    const int64_t pid = identifier(launch.field("Process ID"));
    const auto [process, is_new_process] = processes_.try_emplace(pid, processes_.size() + 1);
    if (is_new_process) {
      run_.command = run_.command.empty() ? launch.field("Process Name") : run_.command;
      report_.table("processes", "id, run_id, host, pid, command, followed")
          .add({process->second, 1, or_null(launch.field("Host Name")), pid,
                launch.field("Process Name"), true});
    }
    const std::array<int64_t, 4> key = {process->second, note_device(launch),
                                        identifier(launch.field("Context")),
                                        identifier(launch.field("Stream"))};
    const auto [stream, is_new] = streams_.try_emplace(key, streams_.size() + 1);
    if (is_new) {
      report_.table("streams", "id, process_id, device, context, stream")
          .add({stream->second, key[0], key[1], key[2], key[3]});
    }
    return stream->second;
  }

  void write(const Launch& launch) {
    const Id config_id = writer_.launch_config(
        {.function_id = writer_.kernel_function(whole_name(launch.field("Kernel Name"))),
         .grid = dimensions(launch, "Grid Size", "grid"),
         .block = dimensions(launch, "Block Size", "block"),
         .registers = launch.count("launch__registers_per_thread").value_or(0),
         .static_shared_bytes = launch.count("launch__shared_mem_per_block_static").value_or(0),
         .dynamic_shared_bytes = launch.count("launch__shared_mem_per_block_dynamic").value_or(0)});
    const std::optional<int64_t> duration_ns = launch.count(kDuration);
    untimed_ += duration_ns ? 0 : 1;
    const int64_t start_ns = std::exchange(end_ns_, end_ns_ + duration_ns.value_or(0));
    const Id id = writer_.add_kernel(
        {{start_ns, duration_ns ? std::optional(end_ns_) : std::nullopt}, stream_id(launch)},
        config_id);
    report_.table("measurements", "kernel_id, passes, launches")
        .add({id, launch.count("profiler__replayer_passes"), 1});
    TableWriter& rows = report_.table("kernel_metrics", "kernel_id, metric, value, unit, caveat");
    for (const auto& [name, metric] : launch.metrics) {
      rows.add(
          {id, name, metric.value, metric.unit, metric.value ? Cell() : Cell("ncu gave no value")});
    }
  }

  void write_run() {
    run_.source = "ncu";
    run_.duration_ns = end_ns_;
    run_.notices.emplace_back(
        "The file has counters only: no timeline, and no source lines. Its launches are laid end "
        "to end.");
    if (untimed_ > 0) {
      run_.notices.push_back(
          text("{} launches have no duration. ncu gives it as {}.", untimed_, kDuration));
    }
    if (file_.skipped_lines > 0) {
      run_.notices.push_back(
          text("{} lines below the header are no rows of the table and were skipped; the first is "
               "line {}.",
               file_.skipped_lines, file_.first_skipped_line));
    }
    write_imported_run(report_, run_, "counters");
  }

  const Path& source_;
  NcuFile file_;
  LocalNumbers numbers_;
  ReportWriter& report_;
  TimelineWriter writer_;
  ImportedRun run_;
  std::vector<Launch> launches_;
  std::map<int64_t, Id> processes_;
  std::map<std::array<int64_t, 4>, Id> streams_;
  int64_t end_ns_ = 0;
  int64_t untimed_ = 0;
};

}  // namespace

void import_ncu_csv(const Path& source, ReportWriter& report) { NcuImport(source, report).run(); }

}  // namespace warpglass
