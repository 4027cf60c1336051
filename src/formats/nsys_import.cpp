// Reads the SQLite export of nsys, schema 2.9 to 3.x. Empty tables are left out of such a file,
// columns come and go between versions, and rows are in no order.
#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/error.hpp"
#include "base/words.hpp"
#include "formats/import.hpp"
#include "formats/imported_timeline.hpp"
#include "formats/nsys_schema.hpp"
#include "formats/sqlite_file.hpp"

namespace warpglass {
namespace {

using nsys::pid_of;
using Row = const SqliteRow&;
using Stacks = std::unordered_map<int64_t, ImportedStacks::Node>;

const std::string kGpuColumns = "start end globalPid correlationId streamId deviceId contextId ";

std::string_view label_at(const auto& labels, std::optional<int64_t> index) {
  return index && *index >= 0 && *index < std::ssize(labels) ? labels[*index] : "";
}

// Columns 0 and 1.
std::pair<int64_t, int64_t> times_of(Row row) {
  const int64_t start_ns = row.integer(0);
  const int64_t end_ns = row.maybe(1).value_or(kAbsent);
  if (end_ns != kAbsent && end_ns < start_ns) {
    row.refuse(text("it ends at {}, before its start at {}", end_ns, start_ns));
  }
  return {start_ns, end_ns};
}

// Columns 2 to 6 of kGpuColumns.
GpuPlace place_of(Row row) {
  const std::optional<int64_t> process = row.maybe(2);
  return {process ? pid_of(*process) : kAbsent, row.maybe(3).value_or(0), row.maybe(4).value_or(0),
          static_cast<int32_t>(row.maybe(5).value_or(0)),
          static_cast<int32_t>(row.maybe(6).value_or(0))};
}

ImportedOp op_of(Row row, std::optional<int64_t> graph_node) {
  const auto [start_ns, end_ns] = times_of(row);
  return {start_ns, end_ns, place_of(row), 0, graph_node.value_or(0)};
}

// The number after `prefix`, where `line` is no more than that.
std::optional<int> number_after(std::string line, std::string_view prefix) {
  std::erase(line, '"');
  const bool matches = line.starts_with(prefix) && line.size() > prefix.size() &&
                       line.size() < prefix.size() + 9 &&
                       line.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  return matches ? std::optional(std::stoi(line.substr(prefix.size()))) : std::nullopt;
}

class NsysImport {
 public:
  NsysImport(const Path& source, const Path& name, ReportWriter& report)
      : name_(name), file_(source, name, SqliteFile::Mode::kRead), timeline_(report) {}

  void run() {
    if (!file_.has_table("StringIds")) {
      fail(
          "{} is an SQLite file, but it has no StringIds table, so it is not an export of nsys. "
          "Make one with `nsys export --type sqlite`.",
          name_.string());
    }
    file_.read("StringIds", "id value", [&](Row row) { strings_[row.integer(0)] = row.text(1); });
    read_run();
    read_devices();
    read_cuda_calls();
    read_library_calls();
    read_nvtx();
    read_gpu_work();
    read_order_and_memory();
    read_cpu();
    read_names();
    note_what_is_missing();
    timeline_.write();
  }

 private:
  // The string that a column points to.
  std::string_view string_at(Row row, int column) const {
    const std::optional<int64_t> id = row.maybe(column);
    const auto found = id ? strings_.find(*id) : strings_.end();
    if (id && found == strings_.end()) {
      row.refuse(text("it names string {}, which StringIds lacks", *id));
    }
    return id ? std::string_view(found->second) : "";
  }

  ImportedThread& thread_of(int64_t global_tid) {
    return timeline_.thread(pid_of(global_tid), nsys::tid_of(global_tid));
  }

  void read_run() {
    ImportedRun& run = timeline_.run;
    run.source = "nsys";
    file_.read("TARGET_INFO_SESSION_START_TIME", "utcEpochNs?",
               [&](Row row) { run.unix_ns_at_zero = row.maybe(0); });
    for (const char* table : {"EXPORT_META_DATA", "META_DATA_EXPORT"}) {
      file_.read(table, "name value", [&](Row row) {
        if (row.text(0) == "EXPORT_SCHEMA_VERSION") {
          run.properties["nsys_schema_version"] = row.text(1);
        } else if (row.text(0) == "EXPORT_PARAM_TIME_NORMALIZE" && row.text(1) == "true") {
          run.unix_ns_at_zero = 0;
        } else if (row.text(0) == "EXPORT_PRODUCT_NAME" && row.text(1) == "Warpglass") {
          file_.read("ANALYSIS_DETAILS", "duration",
                     [&](Row details) { run.duration_ns = details.maybe(0); });
        }
      });
    }
    file_.read("TARGET_INFO_SYSTEM_ENV", "name value",
               [&](Row row) { run.host = row.text(0) == "Hostname" ? row.text(1) : run.host; });
    // Of the environment that is stored here, only the rank's number is kept.
    std::vector<std::string> words;
    file_.read("META_DATA_CAPTURE", "name value", [&](Row row) {
      if (row.text(0) == "PROCESS_0:COMMAND" || row.text(0).starts_with("PROCESS_0:ARGUMENT_")) {
        words.emplace_back(row.text(1));
      }
      for (const char* prefix : {"RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "SLURM_PROCID="}) {
        launcher_rank_ =
            launcher_rank_ ? launcher_rank_ : number_after(std::string(row.text(1)), prefix);
      }
    });
    run.command = words.size() == 1 ? words.front() : shell_command(words);
  }

  void read_devices() {
    file_.read("TARGET_INFO_GPU",
               "id name? uuid? computeMajor? computeMinor? smCount? clockRate? totalMemory? "
               "memoryBandwidth? l2CacheSize? asyncEngines?",
               [&](Row row) {
                 const std::optional<int64_t> hertz = row.maybe(6);
                 timeline_.run.devices[row.integer(0)] = {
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

  Stacks read_stacks(const std::string& table) {
    Stacks stacks;
    const auto add_frame = [&](Row row) {
      ImportedStacks::Node& node = stacks[row.integer(0)];
      // A call's stack was taken inside the profiler, whose own frames say nothing.
      const std::string_view module = string_at(row, 3).substr(string_at(row, 3).rfind('/') + 1);
      if (table != "SAMPLING_CALLCHAINS" &&
          (module.starts_with("libcupti") || module.starts_with("libToolsInjection"))) {
        return;
      }
      const ImportedFrame frame{std::string(string_at(row, 2)), std::string(string_at(row, 3)),
                                std::string(row.text(4)), row.maybe(5).value_or(0)};
      node = timeline_.stacks.call(node, timeline_.stacks.frame(frame));
    };
    file_.read(table, "id stackDepth symbol module file? line?", add_frame, "id, stackDepth DESC");
    return stacks;
  }

  void read_cuda_calls() {
    Stacks stacks = read_stacks("CUDA_CALLCHAINS");
    std::map<std::pair<int64_t, int64_t>, ImportedStacks::Node> repeated;
    const std::string columns =
        "start end globalTid correlationId nameId eventClass? returnValue? callchainId?";
    has_stacks_ = !stacks.empty();
    if (has_stacks_) {
      file_.read("CUPTI_ACTIVITY_KIND_RUNTIME", columns, [&](Row row) {
        if (row.maybe(5) == nsys::kBacktraceClass) {
          repeated[{row.integer(2), row.maybe(3).value_or(0)}] = stacks[row.maybe(7).value_or(-1)];
        }
      });
    }
    std::unordered_map<int64_t, int32_t> names;
    file_.read("CUPTI_ACTIVITY_KIND_RUNTIME", columns, [&](Row row) {
      if (row.maybe(5) == nsys::kBacktraceClass) {
        return;
      }
      const auto [start_ns, end_ns] = times_of(row);
      int32_t& name_id = names[row.integer(4)];
      name_id = name_id != 0 ? name_id : timeline_.cuda_call_name(string_at(row, 4));
      const int64_t global_tid = row.maybe(2).value_or(0);
      const int64_t correlation = row.maybe(3).value_or(0);
      const auto twin = repeated.find({global_tid, correlation});
      thread_of(global_tid)
          .calls.push_back(
              {start_ns, end_ns, correlation, kAbsent, row.maybe(6), name_id,
               twin != repeated.end() ? twin->second : stacks[row.maybe(7).value_or(-1)]});
    });
  }

  void read_library_calls() {
    Stacks stacks = read_stacks("OSRT_CALLCHAINS");
    const auto read = [&](const char* table, std::string_view domain, const char* name_column) {
      const auto add = [&](Row row) {
        const auto [start_ns, end_ns] = times_of(row);
        const auto name_id = static_cast<int32_t>(timeline_.writer.call_name(
            row.text(7).empty() ? domain : row.text(7), string_at(row, 3), row.text(8)));
        thread_of(row.maybe(2).value_or(0))
            .calls.push_back({start_ns, end_ns, row.maybe(9).value_or(0),
                              row.maybe(4).value_or(kAbsent), row.maybe(5), name_id,
                              stacks[row.maybe(6).value_or(-1)]});
      };
      file_.read(table,
                 text("start end globalTid {} size? returnValue? callchainId? domain? "
                      "callCategory? correlationId?",
                      name_column),
                 add);
    };
    read("OSRT_API", "os", "nameId");
    read("CUBLAS_EVENTS", "cublas", "nameId");
    read("CUDNN_EVENTS", "cudnn", "nameId");
    read("WARPGLASS_CALLS", "", "nameId");
    for (const char* table : {"MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS", "MPI_START_WAIT_EVENTS",
                              "MPI_OTHER_EVENTS"}) {
      read(table, "mpi", "textId");
    }
  }

  void read_nvtx() {
    const std::string columns =
        "start end eventType globalTid text? textId? domainId? category? color? endGlobalTid? "
        "jsonText? uint64Value? int64Value? doubleValue? uint32Value? int32Value? floatValue?";
    const auto text_of = [&](Row row) {
      return row.text(4).empty() ? string_at(row, 5) : row.text(4);
    };
    // By pid, domain and category; category -1 is the domain's own name.
    std::map<std::array<int64_t, 3>, std::string> names;
    const auto name_of = [&](Row row, int64_t category) -> std::string& {
      return names[{pid_of(row.maybe(3).value_or(0)), row.maybe(6).value_or(0), category}];
    };
    file_.read("NVTX_EVENTS", columns, [&](Row row) {
      const int64_t type = row.integer(2);
      if (type == nsys::kDomain || type == nsys::kCategory) {
        name_of(row, type == nsys::kDomain ? -1 : row.maybe(7).value_or(0)) = text_of(row);
      } else if (type == nsys::kThreadName) {
        const int64_t global_tid = row.maybe(3).value_or(0);
        thread_of(global_tid).name = text_of(row);
        if (const auto rank = number_after(std::string(text_of(row)), "MPI Rank ")) {
          timeline_.process(pid_of(global_tid)).rank = rank;
        }
      }
    });
    file_.read("NVTX_EVENTS", columns, [&](Row row) {
      const int64_t type = row.integer(2);
      const bool is_mark = type == nsys::kMark || type == nsys::kImportedMark;
      const bool nests = type == nsys::kPushPop || type == nsys::kImportedPushPop;
      if (!is_mark && !nests && type != nsys::kStartEnd && type != nsys::kImportedStartEnd) {
        return;
      }
      const auto domain = static_cast<int32_t>(row.maybe(6).value_or(0));
      const int64_t category = row.maybe(7).value_or(0);
      // A trimmed file may have lost the events that gave the names.
      if (domain != 0 && name_of(row, -1).empty()) {
        name_of(row, -1) = text_of(row).starts_with("nccl") ? "NCCL" : text("domain {}", domain);
      }
      if (category != 0 && name_of(row, category).empty()) {
        name_of(row, category) = std::to_string(category);
      }
      const auto label_id = static_cast<int32_t>(
          timeline_.writer.range_label({name_of(row, -1), text_of(row),
                                        is_mark ? RangeStyle::kMark
                                        : nests ? RangeStyle::kPushPop
                                                : RangeStyle::kStartEnd,
                                        name_of(row, category), row.maybe(8)}));
      uint32_t payload = 0;
      for (int column = 10; column <= 16 && payload == 0; ++column) {
        payload = timeline_.payload(std::string(row.text(column)));
      }
      ImportedThread& thread = thread_of(row.maybe(3).value_or(0));
      if (is_mark) {
        thread.marks.push_back({row.integer(0), label_id, payload});
        return;
      }
      const auto [start_ns, end_ns] = times_of(row);
      thread.ranges.push_back(
          {.start_ns = start_ns,
           .end_ns = end_ns,
           .label_id = label_id,
           .nesting = nests ? domain : ImportedRange::kStartEnd,
           .payload = payload,
           .end_thread_id = static_cast<int32_t>(row.maybe(9) ? thread_of(row.integer(9)).id : 0)});
    });
  }

  void read_gpu_work() {
    std::unordered_map<int64_t, Id> functions;
    const auto add_kernel = [&](Row row) {
      const auto number = [&](int column) { return row.maybe(column).value_or(0); };
      Id& function_id = functions[row.maybe(9).value_or(row.integer(8))];
      if (function_id == 0) {
        function_id = timeline_.writer.kernel_function(
            string_at(row, string_at(row, 9).starts_with("_Z") ? 9 : 8));
      }
      ImportedOp op = op_of(row, row.maybe(7));
      op.detail = timeline_.writer.launch_config({function_id,
                                                  {number(10), number(11), number(12)},
                                                  {number(13), number(14), number(15)},
                                                  {number(16), number(17), number(18)},
                                                  number(19),
                                                  number(20),
                                                  number(21),
                                                  number(22)});
      timeline_.ops.push_back(op);
    };
    file_.read("CUPTI_ACTIVITY_KIND_KERNEL",
               kGpuColumns +
                   "graphNodeId? demangledName mangledName? gridX? gridY? gridZ? blockX? "
                   "blockY? blockZ? clusterX? clusterY? clusterZ? registersPerThread? "
                   "staticSharedMemory? dynamicSharedMemory? localMemoryPerThread?",
               add_kernel);
    file_.read(
        "CUPTI_ACTIVITY_KIND_MEMCPY",
        kGpuColumns + "graphNodeId? bytes copyKind srcKind? dstKind? srcDeviceId? dstDeviceId?",
        [&](Row row) {
          const std::string_view kind = label_at(nsys::kCopyKinds, row.maybe(9));
          timeline_.add_memory_op(
              op_of(row, row.maybe(7)),
              {kind.empty() ? nsys::kCopyKinds[0] : kind, row.integer(8),
               label_at(nsys::kMemoryKinds, row.maybe(10)),
               label_at(nsys::kMemoryKinds, row.maybe(11)), row.maybe(12), row.maybe(13)});
        });
    file_.read("CUPTI_ACTIVITY_KIND_MEMSET", kGpuColumns + "graphNodeId? bytes memKind?",
               [&](Row row) {
                 timeline_.add_memory_op(
                     op_of(row, row.maybe(7)),
                     {"memset", row.integer(8), "", label_at(nsys::kMemoryKinds, row.maybe(9))});
               });
    file_.read("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", kGpuColumns + "graphId?", [&](Row row) {
      ImportedOp op = op_of(row, std::nullopt);
      op.type = ImportedOp::Type::kGraph;
      op.detail = row.maybe(7).value_or(0);
      timeline_.ops.push_back(op);
    });
  }

  void read_order_and_memory() {
    const std::string place =
        "start? end? globalPid correlationId? streamId? deviceId? contextId? ";
    for (const char* table :
         {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "CUPTI_ACTIVITY_KIND_CUDA_EVENT"}) {
      file_.read(table, place + "eventId?", [&](Row row) {
        ImportedTarget target{place_of(row), row.maybe(7)};
        const bool has_stream = row.maybe(4) && (target.place.stream & nsys::kNoId) != nsys::kNoId;
        target.place.stream = has_stream ? target.place.stream : kAbsent;
        if (target.event && (*target.event & nsys::kNoId) == nsys::kNoId) {
          target.event.reset();
        }
        if (has_stream || target.event) {
          timeline_.targets.push_back(target);
        }
      });
    }
    file_.read("CUDA_GPU_MEMORY_USAGE_EVENTS", place + "address bytes memKind memoryOperationType",
               [&](Row row) {
                 timeline_.allocations.push_back(
                     {row.integer(0), place_of(row), label_at(nsys::kMemoryKinds, row.maybe(9)),
                      row.integer(7), row.integer(10) == 0 ? row.integer(8) : -row.integer(8)});
               });
    std::map<std::pair<int64_t, int64_t>, std::string_view> metrics;
    file_.read("TARGET_INFO_GPU_METRICS", "typeId metricId metricName", [&](Row row) {
      metrics[{row.integer(0), row.integer(1)}] = timeline_.keep(row.text(2));
    });
    file_.read("GPU_METRICS", "timestamp typeId metricId value", [&](Row row) {
      // The lowest byte of a typeId is the GPU.
      timeline_.samples.push_back({row.integer(0), static_cast<int>(row.integer(1) & 0xFF),
                                   metrics[{row.integer(1), row.integer(2)}], row.real(3)});
    });
  }

  void read_cpu() {
    Stacks stacks = read_stacks("SAMPLING_CALLCHAINS");
    file_.read("COMPOSITE_EVENTS", "id start cpu? globalTid cpuCycles?", [&](Row row) {
      // A row with no cycles is the stack at a context switch, and no sample.
      if (row.maybe(4) != 0) {
        thread_of(row.maybe(3).value_or(0))
            .samples.push_back(
                {.time_ns = row.integer(1), .cpu = row.maybe(2), .stack = stacks[row.integer(0)]});
      }
    });
    constexpr int64_t kStillRunnable = 1;
    std::unordered_map<int64_t, ImportedPeriod> current;
    const auto add_switch = [&](Row row) {
      ImportedPeriod& state = current[row.maybe(3).value_or(0)];
      if (!state.kind.empty()) {
        state.end_ns = row.integer(0);
        thread_of(row.maybe(3).value_or(0)).states.push_back(state);
      }
      const bool runs = row.integer(2) != 0;
      state = {row.integer(0), 0,
               runs                             ? "running"
               : row.maybe(4) == kStillRunnable ? "preempted"
                                                : "waiting",
               runs ? row.maybe(1) : std::nullopt};
    };
    file_.read("SCHED_EVENTS", "start cpu? isSchedIn globalTid threadState?", add_switch, "start");
    for (const char* table : {"PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"}) {
      file_.read(table, "start end globalTid nameId", [&](Row row) {
        if (timeline_.processes.contains(pid_of(row.maybe(2).value_or(0))) && row.maybe(1)) {
          thread_of(row.maybe(2).value_or(0))
              .overheads.push_back(
                  {row.integer(0), row.integer(1), timeline_.keep(string_at(row, 3))});
        }
      });
    }
  }

  // The file names every process and thread of the machine. Those with no events are left out.
  void read_names() {
    for (const ImportedOp& op : timeline_.ops) {
      if (op.place.pid != kAbsent) {
        timeline_.process(op.place.pid);
      }
    }
    const auto for_known = [&](int64_t pid, const auto& change) {
      if (const auto known = timeline_.processes.find(pid); known != timeline_.processes.end()) {
        change(known->second);
      }
    };
    file_.read("PROCESSES", "globalPid name", [&](Row row) {
      for_known(pid_of(row.maybe(0).value_or(0)), [&](ImportedProcess& process) {
        process.command = row.text(1);
        timeline_.run.command = timeline_.run.command.empty() ? row.text(1) : timeline_.run.command;
      });
    });
    file_.read("ThreadNames", "globalTid nameId", [&](Row row) {
      for_known(pid_of(row.maybe(0).value_or(0)), [&](ImportedProcess& process) {
        const auto thread = process.threads.find(nsys::tid_of(row.maybe(0).value_or(0)));
        if (thread != process.threads.end() && thread->second.name.empty()) {
          thread->second.name = string_at(row, 1);
        }
      });
    });
    file_.read("TARGET_INFO_CUDA_STREAM", "processId streamId flag?", [&](Row row) {
      for_known(row.integer(0), [&](ImportedProcess& process) {
        process.stream_kinds[row.integer(1)] = label_at(nsys::kStreamKinds, row.maybe(2));
      });
    });
    file_.read("MPI_RANKS", "globalTid rank", [&](Row row) {
      for_known(pid_of(row.integer(0)),
                [&](ImportedProcess& process) { process.rank = row.maybe(1); });
    });
    // A launcher's variable tells the rank only where it started one program that uses the GPU.
    const auto& ops = timeline_.ops;
    if (launcher_rank_ && !ops.empty() && std::ranges::all_of(ops, [&](const auto& op) {
          return op.place.pid == ops[0].place.pid;
        })) {
      for_known(ops[0].place.pid, [&](ImportedProcess& process) {
        process.rank = process.rank ? process.rank : launcher_rank_;
      });
    }
  }

  void note_what_is_missing() {
    std::vector<std::string>& notices = timeline_.run.notices;
    const auto& targets = timeline_.targets;
    if (timeline_.ops.empty()) {
      notices.emplace_back(
          "The file holds no GPU work: CUDA was not traced, or the program did not use it.");
    } else if (!has_stacks_) {
      notices.emplace_back(
          "The file has no stacks of CUDA calls, so findings name no source line.");
    }
    bool has_records = false;
    file_.read("CUPTI_ACTIVITY_KIND_CUDA_EVENT", "eventId?", [&](Row) { has_records = true; });
    if (!has_records &&
        std::ranges::any_of(targets, [](const auto& t) { return t.event.has_value(); })) {
      notices.emplace_back(
          "The file does not say on which streams events were recorded, so the order between "
          "streams is unknown. nsys stores that with --cuda-event-trace=true.");
    }
  }

  Path name_;
  SqliteFile file_;
  ImportedTimeline timeline_;
  std::unordered_map<int64_t, std::string> strings_;
  std::optional<int> launcher_rank_;
  bool has_stacks_ = false;
};

}  // namespace

void import_nsys_sqlite(const Path& source, const Path& name, ReportWriter& report) {
  NsysImport(source, name, report).run();
}

}  // namespace warpglass
