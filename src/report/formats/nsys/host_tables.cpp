// Calls with their stacks, CPU samples and thread states.
#include "report/formats/nsys/source.hpp"

namespace warpglass::nsys {
namespace {

using Stacks = std::unordered_map<int64_t, ImportedStacks::Node>;

Stacks read_stacks(Source& source, const std::string& table) {
  Stacks stacks;
  const auto add_frame = [&](Row row) {
    ImportedStacks::Node& node = stacks[row.integer(0)];
    // A call's stack was taken inside the profiler, whose own frames say nothing.
    const std::string_view module =
        source.string_at(row, 3).substr(source.string_at(row, 3).rfind('/') + 1);
    if (table != "SAMPLING_CALLCHAINS" &&
        (module.starts_with("libcupti") || module.starts_with("libToolsInjection"))) {
      return;
    }
    const ImportedFrame frame{std::string(source.string_at(row, 2)),
                              std::string(source.string_at(row, 3)), std::string(row.text(4)),
                              row.maybe(5).value_or(0)};
    node = source.timeline.stacks.call(node, source.timeline.stacks.frame(frame));
  };
  source.file.read(table, "id stackDepth symbol module file? line?", add_frame,
                   "id, stackDepth DESC");
  return stacks;
}

void read_cuda_calls(Source& source) {
  Stacks stacks = read_stacks(source, "CUDA_CALLCHAINS");
  std::map<std::pair<int64_t, int64_t>, ImportedStacks::Node> repeated;
  const std::string columns =
      "start end globalTid correlationId nameId eventClass? returnValue? callchainId?";
  if (stacks.empty() && !source.timeline.ops.empty()) {
    source.timeline.run.notices.emplace_back(
        "The file has no stacks of CUDA calls, so findings name no function. nsys stores them with "
        "--cudabacktrace=all.");
  }
  if (!stacks.empty()) {
    source.file.read("CUPTI_ACTIVITY_KIND_RUNTIME", columns, [&](Row row) {
      if (row.maybe(5) == kBacktraceClass) {
        repeated[{row.integer(2), row.maybe(3).value_or(0)}] = stacks[row.maybe(7).value_or(-1)];
      }
    });
  }
  std::unordered_map<int64_t, int32_t> names;
  source.file.read("CUPTI_ACTIVITY_KIND_RUNTIME", columns, [&](Row row) {
    if (row.maybe(5) == kBacktraceClass) {
      return;
    }
    const auto [start_ns, end_ns] = times_of(row);
    int32_t& name_id = names[row.integer(4)];
    name_id = name_id != 0 ? name_id : source.timeline.cuda_call_name(source.string_at(row, 4));
    const int64_t global_tid = row.maybe(2).value_or(0);
    const int64_t correlation = row.maybe(3).value_or(0);
    const auto twin = repeated.find({global_tid, correlation});
    source.thread_of(global_tid)
        .calls.push_back(
            {start_ns, end_ns, correlation, kAbsent, row.maybe(6), name_id,
             twin != repeated.end() ? twin->second : stacks[row.maybe(7).value_or(-1)]});
  });
}

void read_library_calls(Source& source) {
  Stacks stacks = read_stacks(source, "OSRT_CALLCHAINS");
  const auto read = [&](const char* table, std::string_view domain) {
    const auto add = [&](Row row) {
      const auto [start_ns, end_ns] = times_of(row);
      const auto name_id = static_cast<int32_t>(source.timeline.writer.call_name(
          row.text(7).empty() ? domain : row.text(7), source.string_at(row, 3), row.text(8)));
      source.thread_of(row.maybe(2).value_or(0))
          .calls.push_back({start_ns, end_ns, row.maybe(9).value_or(0),
                            row.maybe(4).value_or(kAbsent), row.maybe(5), name_id,
                            stacks[row.maybe(6).value_or(-1)]});
    };
    source.file.read(table,
                     "start end globalTid nameId size? returnValue? callchainId? domain? "
                     "callCategory? correlationId?",
                     add);
  };
  read("OSRT_API", "os");
  read("CUBLAS_EVENTS", "cublas");
  read("CUDNN_EVENTS", "cudnn");
  read("WARPGLASS_CALLS", "");
}

// A call has a row for each of its requests or messages, as MPI_Waitall and MPI_Sendrecv do.
void read_mpi_calls(Source& source) {
  constexpr std::pair<const char*, std::string_view> kCategories[] = {
      {"MPI_P2P_EVENTS", "message"},
      {"MPI_COLLECTIVES_EVENTS", "collective"},
      {"MPI_START_WAIT_EVENTS", "wait"},
      {"MPI_OTHER_EVENTS", "set-up"}};
  std::set<std::array<int64_t, 3>> seen;
  for (const auto& [table, category] : kCategories) {
    source.file.read(table, "start end globalTid textId size? recvSize?", [&](Row row) {
      const auto [start_ns, end_ns] = times_of(row);
      const int64_t global_tid = row.maybe(2).value_or(0);
      if (!seen.insert({global_tid, start_ns, end_ns}).second) {
        return;
      }
      const std::string_view name = source.string_at(row, 3);
      const Id name_id = source.timeline.writer.call_name(
          "mpi", name, name.starts_with("MPI_Start") ? "message" : category);
      // Only the root of a broadcast sends.
      const int64_t bytes = row.maybe(4) > 0 ? row.integer(4) : row.maybe(5).value_or(kAbsent);
      source.thread_of(global_tid)
          .calls.push_back(
              {start_ns, end_ns, 0, bytes, std::nullopt, static_cast<int32_t>(name_id)});
    });
  }
}

void read_cpu(Source& source) {
  Stacks stacks = read_stacks(source, "SAMPLING_CALLCHAINS");
  source.file.read("COMPOSITE_EVENTS", "id start cpu? globalTid cpuCycles?", [&](Row row) {
    // A row with no cycles is the stack at a context switch, and no sample.
    if (row.maybe(4) != 0) {
      source.thread_of(row.maybe(3).value_or(0))
          .samples.push_back(
              {.time_ns = time_at(row, 1), .cpu = row.maybe(2), .stack = stacks[row.integer(0)]});
    }
  });
  constexpr int64_t kStillRunnable = 1;
  std::unordered_map<int64_t, ImportedPeriod> current;
  const auto add_switch = [&](Row row) {
    ImportedPeriod& state = current[row.maybe(3).value_or(0)];
    if (!state.kind.empty()) {
      state.end_ns = time_at(row, 0);
      source.thread_of(row.maybe(3).value_or(0)).states.push_back(state);
    }
    const bool runs = row.integer(2) != 0;
    state = {time_at(row, 0), 0,
             runs                             ? "running"
             : row.maybe(4) == kStillRunnable ? "preempted"
                                              : "waiting",
             runs ? row.maybe(1) : std::nullopt};
  };
  source.file.read("SCHED_EVENTS", "start cpu? isSchedIn globalTid threadState?", add_switch,
                   "start");
  for (const char* table : {"PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"}) {
    source.file.read(table, "start end globalTid nameId", [&](Row row) {
      if (source.timeline.processes.contains(pid_of(row.maybe(2).value_or(0))) && row.maybe(1)) {
        source.thread_of(row.maybe(2).value_or(0))
            .overheads.push_back(
                {row.integer(0), row.integer(1), source.timeline.keep(source.string_at(row, 3))});
      }
    });
  }
}

}  // namespace

void read_host_tables(Source& source) {
  read_cuda_calls(source);
  read_library_calls(source);
  read_mpi_calls(source);
  read_cpu(source);
}

}  // namespace warpglass::nsys
