// Reads the SQLite export of nsys, schema 2.9 to 3.x. The tables that describe the run are read
// here.
#include "report/formats/import.hpp"

#include <algorithm>

#include "base/rank_variables.hpp"
#include "base/words.hpp"
#include "report/formats/imported_excerpt.hpp"
#include "report/formats/nsys/source.hpp"

namespace warpglass::nsys {
namespace {

void read_run(Source& source) {
  ImportedRun& run = source.timeline.run;
  run.source = "nsys";
  source.file.read("TARGET_INFO_SESSION_START_TIME", "utcEpochNs?",
                   [&](Row row) { run.unix_ns_at_zero = row.maybe(0); });
  for (const char* table : {"EXPORT_META_DATA", "META_DATA_EXPORT"}) {
    source.file.read(table, "name value", [&](Row row) {
      if (row.text(0) == "EXPORT_SCHEMA_VERSION") {
        run.properties["nsys_schema_version"] = row.text(1);
      } else if (row.text(0) == "EXPORT_PARAM_TIME_NORMALIZE" && row.text(1) == "true") {
        run.unix_ns_at_zero = 0;
      } else if (row.text(0) == "EXPORT_PRODUCT_NAME" && row.text(1) == "Warpglass") {
        source.file.read("ANALYSIS_DETAILS", "duration",
                         [&](Row details) { run.duration_ns = details.maybe(0); });
      }
    });
  }
  source.file.read("TARGET_INFO_SYSTEM_ENV", "name value",
                   [&](Row row) { run.host = row.text(0) == "Hostname" ? row.text(1) : run.host; });
  std::vector<std::string> words;
  source.file.read("META_DATA_CAPTURE", "name value", [&](Row row) {
    if (row.text(0) == "PROCESS_0:COMMAND" || row.text(0).starts_with("PROCESS_0:ARGUMENT_")) {
      words.emplace_back(row.text(1));
    }
  });
  run.command = words.size() == 1 ? words.front() : shell_command(words);
}

void read_devices(Source& source) {
  source.file.read("TARGET_INFO_GPU",
                   "id name? uuid? computeMajor? computeMinor? smCount? clockRate? totalMemory? "
                   "memoryBandwidth? l2CacheSize? asyncEngines?",
                   [&](Row row) {
                     const std::optional<int64_t> hertz = row.maybe(6);
                     source.timeline.run.devices[row.integer(0)] = {
                         std::string(row.text(1)),
                         std::string(row.text(2)),
                         row.maybe(3),
                         row.maybe(4),
                         row.maybe(5),
                         hertz ? std::optional(*hertz / 1000) : hertz,
                         row.maybe(7),
                         row.maybe(8),
                         row.maybe(9),
                         row.maybe(10)};
                   });
}

// The file names every process and thread of the machine. Those with no events are left out.
void read_names(Source& source) {
  for (const ImportedOp& op : source.timeline.ops) {
    if (op.place.pid != kAbsent) {
      source.timeline.process(op.place.pid);
    }
  }
  const auto for_known = [&](int64_t pid, const auto& change) {
    if (const auto known = source.timeline.processes.find(pid);
        known != source.timeline.processes.end()) {
      change(known->second);
    }
  };
  source.file.read("PROCESSES", "globalPid name", [&](Row row) {
    for_known(pid_of(row.maybe(0).value_or(0)), [&](ImportedProcess& process) {
      process.command = row.text(1);
      source.timeline.run.command =
          source.timeline.run.command.empty() ? row.text(1) : source.timeline.run.command;
    });
  });
  source.file.read("ThreadNames", "globalTid nameId", [&](Row row) {
    for_known(pid_of(row.maybe(0).value_or(0)), [&](ImportedProcess& process) {
      const auto thread = process.threads.find(tid_of(row.maybe(0).value_or(0)));
      if (thread != process.threads.end() && thread->second.name.empty()) {
        thread->second.name = source.string_at(row, 1);
      }
    });
  });
  source.file.read("TARGET_INFO_CUDA_STREAM", "processId streamId flag?", [&](Row row) {
    for_known(row.integer(0), [&](ImportedProcess& process) {
      process.stream_kinds[row.integer(1)] = label_at(kStreamKinds, row.maybe(2));
    });
  });
  source.file.read("MPI_RANKS", "globalTid rank", [&](Row row) {
    for_known(pid_of(row.integer(0)),
              [&](ImportedProcess& process) { process.rank = row.maybe(1); });
  });
}

// A launcher's variable tells the rank only where it started one program that uses the GPU. Nothing
// else is read from the environment.
void read_launcher_rank(Source& source) {
  const std::vector<ImportedOp>& ops = source.timeline.ops;
  if (ops.empty() || ops[0].place.pid == kAbsent ||
      std::ranges::any_of(ops, [&](const auto& op) { return op.place.pid != ops[0].place.pid; })) {
    return;
  }
  std::optional<int>& rank = source.timeline.process(ops[0].place.pid).rank;
  for (const char* name : kRankVariables) {
    const std::string prefix = std::string(name) + '=';
    source.file.read("META_DATA_CAPTURE", "value",
                     [&](Row row) { rank = rank ? rank : number_after(row.text(0), prefix); });
  }
}

// Only our own exports have these tables. A whole run's steps are found anew.
void read_part(Source& source, ReportWriter& report) {
  ImportedExcerpt excerpt;
  source.file.read("WARPGLASS_PART", "name start end hostStart", [&](Row row) {
    excerpt = {std::string(row.text(0)), time_at(row, 1), time_at(row, 2), time_at(row, 3)};
  });
  if (excerpt.part.empty()) {
    return;
  }
  source.file.read(
      "WARPGLASS_STEPS", "globalPid id start end hostStart hostEnd kind sort name foundBy",
      [&](Row row) {
        const auto word = [&](int column) { return std::string(row.text(column)); };
        excerpt.steps.push_back({source.timeline.process(pid_of(row.integer(0))).id, row.integer(1),
                                 time_at(row, 2), time_at(row, 3), time_at(row, 4), time_at(row, 5),
                                 word(6), word(7), word(8), word(9)});
      });
  write_excerpt(excerpt, source.timeline.run, report);
}

}  // namespace
}  // namespace warpglass::nsys

void warpglass::import_nsys_sqlite(const Path& source, const Path& name, ReportWriter& report) {
  nsys::Source opened(source, name, report);
  nsys::read_run(opened);
  nsys::read_devices(opened);
  nsys::read_gpu_tables(opened);
  nsys::read_nvtx_tables(opened);
  nsys::read_host_tables(opened);
  nsys::read_part(opened, report);
  nsys::read_names(opened);
  nsys::read_launcher_rank(opened);
  opened.timeline.write(name);
}
