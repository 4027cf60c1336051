// Kernels, copies, allocations and CUPTI's other activity.

#include "nvidia/memory_kinds.hpp"
#include "report/ingest/graph_nodes.hpp"
#include "report/ingest/graph_operators.hpp"
#include "report/ingest/kernel_slowdown.hpp"
#include "report/ingest/record_reader.hpp"

namespace warpglass {
namespace {

// CUPTI's number for each but the first is its index times 2^16.
constexpr std::array kOverheadKinds = {
    "Driver compilation", "CUPTI flush",           "CUPTI instrumentation", "CUPTI set-up",
    "Module loading",     "Lazy function loading", "Command buffer full",   "CUPTI buffer request"};

std::string_view overhead_name(uint32_t kind) {
  if (kind == OverheadRecord::kLoopSearch) {
    return "Profiler's search for steps";
  }
  return kind >> 16 < kOverheadKinds.size() ? kOverheadKinds[kind >> 16] : "Unknown";
}

// Each sweep brings one reading of the clocks, and a window's edge one more.
constexpr int64_t kReadingsToWait = 3;

std::optional<uint32_t> correlation_of(const Record& record) {
  switch (record.type()) {
    case KernelRecord::kType:
      return record.as<KernelRecord>().span.correlation;
    case MemoryOpRecord::kType:
      return record.as<MemoryOpRecord>().span.correlation;
    case GraphLaunchRecord::kType:
      return record.as<GraphLaunchRecord>().span.correlation;
    default:
      return std::nullopt;
  }
}

KernelLimits limits_in(const Record& kernel) {
  KernelLimits limits{};
  kernel.tail<KernelRecord>().copy(reinterpret_cast<char*>(&limits), sizeof limits);
  return limits;
}

class GpuReader : public RecordReader {
 public:
  explicit GpuReader(Run& run) : run_(run), graph_nodes_(run), graph_operators_(run) {}

  void read(const Record& record, Source& source) override {
    Process& process = source.process();
    while (!waiting_.empty() && waiting_.front().until < run_.clocks.readings()) {
      add(waiting_.front());
      waiting_.pop_front();
    }
    const auto correlation = correlation_of(record);
    if (correlation && link_of(*correlation, process).call_id == 0) {
      waiting_.push_back(
          {&process, run_.clocks.readings() + kReadingsToWait, std::string(record.stored_bytes())});
    } else {
      add(record, process);
    }
  }

  void end_process(Process& process) override {
    std::erase_if(waiting_, [&](const Waiting& waiting) {
      if (waiting.process == &process) {
        add(waiting);
      }
      return waiting.process == &process;
    });
  }

  void finish() override { graph_nodes_.finish(); }

 private:
  // Work whose call has not been read yet. If there is one, the recorder's next sweep has it.
  struct Waiting {
    Process* process;
    int64_t until;
    std::string record;
  };

  // A training step goes round some hundreds of configurations, and looking one up is slow.
  struct RecentConfig {
    Id process_id = 0;
    KernelRecord kernel{};
    KernelLimits limits{};
    Id id = 0;
  };

  static IssuingCalls::Link& link_of(uint32_t correlation, Process& process) {
    return process.issuing_calls[process.issuing_calls.widen(correlation)];
  }

  void add(const Waiting& waiting) {
    std::string_view bytes = waiting.record;
    if (Record record; record.take_from(bytes)) {
      add(record, *waiting.process);
    }
  }

  void add(const Record& record, Process& process) {
    switch (record.type()) {
      case KernelRecord::kType:
        add(record.as<KernelRecord>(), limits_in(record), process);
        break;
      case MemoryOpRecord::kType:
        add(record.as<MemoryOpRecord>(), process);
        break;
      case GraphLaunchRecord::kType:
        if (const auto op = place(record.as<GraphLaunchRecord>().span, process)) {
          run_.timeline.add_graph_launch(*op, record.as<GraphLaunchRecord>().graph);
        }
        break;
      case AllocationRecord::kType:
        add(record.as<AllocationRecord>(), process);
        break;
      case OverheadRecord::kType:
        add(record.as<OverheadRecord>(), process);
        break;
      case DeviceRecord::kType:
        run_.gpus.add_device(process.id, record.as<DeviceRecord>(), record.tail<DeviceRecord>());
        devices_[process.id << 32 | record.as<DeviceRecord>().device] = record.as<DeviceRecord>();
        break;
      case ContextRecord::kType:
        run_.gpus.add_context(process.id, record.as<ContextRecord>());
        break;
      case StreamRecord::kType:
        run_.gpus.add_stream(process.id, record.as<StreamRecord>());
        break;
      case GraphNodeRecord::kType:
        graph_nodes_.add(process, record.as<GraphNodeRecord>(), record.tail<GraphNodeRecord>());
        graph_operators_.add(process, record.as<GraphNodeRecord>(), record.tail<GraphNodeRecord>());
        break;
      case GraphNodeOperatorsRecord::kType:
        graph_operators_.add(process, record.as<GraphNodeOperatorsRecord>(),
                             record.tail<GraphNodeOperatorsRecord>());
        break;
      default:
        graph_nodes_.add(process, record.as<GraphNodeCloneRecord>());
        graph_operators_.add(process, record.as<GraphNodeCloneRecord>());
    }
  }

  // Work belongs to the window that its call was in or, with no call, that it began in.
  std::optional<GpuOp> place(const GpuSpan& span, Process& process) {
    auto& link = link_of(span.correlation, process);
    if (span.start_unix_ns == 0) {
      return std::nullopt;
    }
    GpuOp op{.span = {run_.clocks.from_unix(span.start_unix_ns)}};
    if (link.call_id == 0 && !run_.is_in_window(op.span.start_ns)) {
      return std::nullopt;
    }
    link.has_work = true;
    if (span.end_unix_ns >= span.start_unix_ns) {
      op.span.end_ns = op.span.start_ns + elapsed_ns(span.start_unix_ns, span.end_unix_ns);
    } else if (span.end_unix_ns != 0) {
      run_.count_loss("GPU times", 1, "CUPTI gave an end before the start, which is left unknown");
    }
    run_.gpu_end_ns = std::max(run_.gpu_end_ns, op.span.end_ns.value_or(op.span.start_ns));
    op.api_call_id = link.call_id;
    op.stream_id = run_.gpus.stream_id(process.id, span.context, span.stream, span.device);
    op.graph_node_id = graph_nodes_.node_id(process, span.graph_node);
    const Id captured_id =
        span.graph_node != 0 ? graph_operators_.operator_id(process, span.graph_node, link.call_id)
                             : 0;
    op.operator_id = captured_id != 0 ? captured_id : link.operator_id;
    return op;
  }

  void add(const KernelRecord& kernel, const KernelLimits& limits, Process& process) {
    if (auto op = place(kernel.span, process)) {
      int64_t profiler_ns = 0;
      if (op->span.end_ns) {
        profiler_ns = kernel_slowdown_ns(devices_[process.id << 32 | kernel.span.device], kernel,
                                         *op->span.end_ns - op->span.start_ns);
        *op->span.end_ns -= profiler_ns;
      }
      run_.timeline.add_kernel(*op, config_id(kernel, limits, process), profiler_ns);
    }
  }

  Id config_id(const KernelRecord& kernel, const KernelLimits& limits, const Process& process) {
    const auto shape = [](const KernelRecord& k) {
      return std::tie(k.name, k.grid, k.block, k.cluster, k.registers, k.static_shared_bytes,
                      k.dynamic_shared_bytes, k.local_bytes_per_thread);
    };
    const uint32_t hash = (kernel.name + 61 * process.id) * 0x9e3779b1U +
                          (kernel.grid[0] + 31 * kernel.grid[1] + kernel.block[0]) * 0x85ebca6bU;
    RecentConfig& recent = recent_configs_[(hash >> 16) % recent_configs_.size()];
    if (recent.process_id == process.id && shape(recent.kernel) == shape(kernel) &&
        recent.limits == limits) {
      return recent.id;
    }
    Id& function_id = functions_[process.id << 32 | kernel.name];
    if (function_id == 0) {
      function_id = run_.timeline.kernel_function(process.text(kernel.name));
    }
    const auto wide = [](const auto& sizes) {
      return std::array<int64_t, 3>{sizes[0], sizes[1], sizes[2]};
    };
    recent = {process.id, kernel, limits,
              run_.timeline.launch_config(
                  {function_id, wide(kernel.grid), wide(kernel.block), wide(kernel.cluster),
                   kernel.registers, kernel.static_shared_bytes, kernel.dynamic_shared_bytes,
                   kernel.local_bytes_per_thread, limits.shared_config_bytes,
                   limits.max_active_clusters})};
    return recent.id;
  }

  void add(const MemoryOpRecord& found, Process& process) {
    if (const auto op = place(found.span, process)) {
      MemoryOp memory{
          .kind = found.kind == MemoryOpRecord::kMemset ? "memset" : copy_kind_name(found.kind),
          .bytes = static_cast<int64_t>(found.bytes),
          .source_memory = cupti_memory_name(found.source_memory),
          .target_memory = cupti_memory_name(found.target_memory)};
      if (found.is_between_devices != 0) {
        memory.source_device = run_.gpus.device(process.id, found.source_device);
        memory.target_device = run_.gpus.device(process.id, found.target_device);
      }
      run_.timeline.add_memory_op(*op, memory);
    }
  }

  void add(const AllocationRecord& found, Process& process) {
    const int64_t ns = run_.clocks.from_unix(found.unix_ns);
    // Releasing what was allocated before the window would take the memory in use below zero.
    const std::pair key(process.id, found.address);
    if (!run_.is_in_window(ns) || (found.is_release != 0 && allocated_.erase(key) == 0)) {
      return;
    }
    if (found.is_release == 0) {
      allocated_.insert(key);
    }
    const auto& link = link_of(found.correlation, process);
    run_.report
        .table("allocations", "time_ns, process_id, device, memory, address, bytes, api_call_id")
        .add({ns, process.id, run_.gpus.device(process.id, found.device),
              cupti_memory_name(found.memory), found.address,
              found.is_release != 0 ? -found.bytes : found.bytes, or_null(link.call_id)});
  }

  void add(const OverheadRecord& overhead, Process& process) {
    const int64_t ns = run_.clocks.from_unix(overhead.start_unix_ns);
    if (run_.is_in_window(ns) && overhead.end_unix_ns >= overhead.start_unix_ns) {
      run_.report.table("overheads", "start_ns, duration_ns, thread_id, kind")
          .add({ns, elapsed_ns(overhead.start_unix_ns, overhead.end_unix_ns),
                run_.thread(process, overhead.tid).id, overhead_name(overhead.kind)});
    }
  }

  Run& run_;
  GraphNodes graph_nodes_;
  GraphOperators graph_operators_;
  std::deque<Waiting> waiting_;
  std::unordered_map<int64_t, Id> functions_;
  std::unordered_map<int64_t, DeviceRecord> devices_;
  std::set<std::pair<Id, uint64_t>> allocated_;
  std::array<RecentConfig, 2048> recent_configs_;
};

const ReaderKind kGpuWork({KernelRecord::kType, MemoryOpRecord::kType, GraphLaunchRecord::kType,
                           AllocationRecord::kType, OverheadRecord::kType, DeviceRecord::kType,
                           ContextRecord::kType, StreamRecord::kType, GraphNodeRecord::kType,
                           GraphNodeCloneRecord::kType, GraphNodeOperatorsRecord::kType},
                          make_reader<GpuReader>);

}  // namespace
}  // namespace warpglass
