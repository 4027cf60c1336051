// GPU work, the order between streams, memory and GPU metrics.
#include <algorithm>

#include "base/error.hpp"
#include "report/formats/nsys/source.hpp"

namespace warpglass::nsys {
namespace {

const std::string kGpuColumns = "start end globalPid? correlationId? streamId deviceId contextId? ";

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

int64_t bytes_at(Row row, int column) {
  const int64_t bytes = row.integer(column);
  if (bytes < 0 || bytes > kMostBytes) {
    row.refuse(text("{} is no size in bytes", bytes));
  }
  return bytes;
}

void read_gpu_work(Source& source) {
  std::unordered_map<int64_t, Id> functions;
  const auto add_kernel = [&](Row row) {
    const auto number = [&](int column) { return row.maybe(column).value_or(0); };
    const int name = source.string_at(row, 9).starts_with("_Z") ? 9 : 8;
    Id& function_id = functions[row.integer(name)];
    if (function_id == 0) {
      function_id = source.timeline.writer.kernel_function(source.string_at(row, name));
    }
    ImportedOp op = op_of(row, row.maybe(7));
    op.detail = source.timeline.writer.launch_config({function_id,
                                                      {number(10), number(11), number(12)},
                                                      {number(13), number(14), number(15)},
                                                      {number(16), number(17), number(18)},
                                                      number(19),
                                                      number(20),
                                                      number(21),
                                                      number(22)});
    source.timeline.ops.push_back(op);
  };
  source.file.read("CUPTI_ACTIVITY_KIND_KERNEL",
                   kGpuColumns +
                       "graphNodeId? demangledName mangledName? gridX? gridY? gridZ? blockX? "
                       "blockY? blockZ? clusterX? clusterY? clusterZ? registersPerThread? "
                       "staticSharedMemory? dynamicSharedMemory? localMemoryPerThread?",
                   add_kernel);
  source.file.read(
      "CUPTI_ACTIVITY_KIND_MEMCPY",
      kGpuColumns + "graphNodeId? bytes copyKind srcKind? dstKind? srcDeviceId? dstDeviceId?",
      [&](Row row) {
        source.timeline.add_memory_op(
            op_of(row, row.maybe(7)),
            {copy_kind_name(row.maybe(9).value_or(0)), bytes_at(row, 8),
             label_at(kMemoryKinds, row.maybe(10)), label_at(kMemoryKinds, row.maybe(11)),
             row.maybe(12), row.maybe(13)});
      });
  source.file.read("CUPTI_ACTIVITY_KIND_MEMSET", kGpuColumns + "graphNodeId? bytes memKind?",
                   [&](Row row) {
                     source.timeline.add_memory_op(
                         op_of(row, row.maybe(7)),
                         {"memset", bytes_at(row, 8), "", label_at(kMemoryKinds, row.maybe(9))});
                   });
  source.file.read("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", kGpuColumns + "graphId?", [&](Row row) {
    ImportedOp op = op_of(row, std::nullopt);
    op.type = ImportedOp::Type::kGraph;
    op.detail = row.maybe(7).value_or(0);
    source.timeline.ops.push_back(op);
  });
}

void read_order_and_memory(Source& source) {
  const std::string place = "start? end? globalPid? correlationId? streamId? deviceId? contextId? ";
  for (const char* table :
       {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "CUPTI_ACTIVITY_KIND_CUDA_EVENT"}) {
    source.file.read(table, place + "eventId?", [&](Row row) {
      ImportedTarget target{place_of(row), row.maybe(7)};
      const bool has_stream = row.maybe(4) && (target.place.stream & kNoId) != kNoId;
      target.place.stream = has_stream ? target.place.stream : kAbsent;
      if (target.event && (*target.event & kNoId) == kNoId) {
        target.event.reset();
      }
      if (has_stream || target.event) {
        source.timeline.targets.push_back(target);
      }
    });
  }
  source.file.read("CUDA_GPU_MEMORY_USAGE_EVENTS",
                   place + "address bytes memKind memoryOperationType", [&](Row row) {
                     source.timeline.allocations.push_back(
                         {time_at(row, 0), place_of(row), label_at(kMemoryKinds, row.maybe(9)),
                          row.integer(7), (row.integer(10) == 0 ? 1 : -1) * bytes_at(row, 8)});
                   });
  std::map<std::pair<int64_t, int64_t>, std::string_view> metrics;
  source.file.read("TARGET_INFO_GPU_METRICS", "typeId metricId metricName", [&](Row row) {
    metrics[{row.integer(0), row.integer(1)}] = source.timeline.keep(row.text(2));
  });
  source.file.read("GPU_METRICS", "timestamp typeId metricId value", [&](Row row) {
    // The lowest byte of a typeId is the GPU.
    source.timeline.samples.push_back({time_at(row, 0), static_cast<int>(row.integer(1) & 0xFF),
                                       metrics[{row.integer(1), row.integer(2)}], row.real(3)});
  });
}

// Rows give the number that CUDA gave a GPU in their process. Under CUDA_VISIBLE_DEVICES that is 0
// in every rank.
void number_devices_as_the_machine_does(Source& source) {
  std::map<std::pair<int64_t, int64_t>, int32_t> numbers;
  source.file.read("TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId", [&](Row row) {
    if (const std::optional<int64_t> gpu = row.maybe(2)) {
      numbers[{row.integer(0), row.integer(1)}] = static_cast<int32_t>(*gpu);
    }
  });
  const auto renumber = [&](int64_t pid, int32_t& device) {
    const auto number = numbers.find({pid, device});
    device = number == numbers.end() ? device : number->second;
  };
  ImportedTimeline& timeline = source.timeline;
  for (ImportedOp& op : timeline.ops) {
    renumber(op.place.pid, op.place.device);
    if (op.type == ImportedOp::Type::kMemory) {
      MemoryOp& copy = timeline.memory_ops[op.detail];
      for (std::optional<int>* side : {&copy.source_device, &copy.target_device}) {
        if (*side) {
          renumber(op.place.pid, **side);
        }
      }
    }
  }
  for (ImportedTarget& target : timeline.targets) {
    renumber(target.place.pid, target.place.device);
  }
  for (ImportedAllocation& change : timeline.allocations) {
    renumber(change.place.pid, change.place.device);
  }
}

void note_what_is_missing(Source& source) {
  const ImportedTimeline& timeline = source.timeline;
  std::vector<std::string>& notices = source.timeline.run.notices;
  if (timeline.ops.empty()) {
    notices.emplace_back(
        "The file holds no GPU work: CUDA was not traced, or the program did not use it.");
  }
  if (std::ranges::count(timeline.ops, ImportedOp::Type::kGraph, &ImportedOp::type) > 0) {
    notices.emplace_back(
        "CUDA graphs were traced whole, so the kernels inside them are unknown. nsys stores those "
        "with --cuda-graph-trace=node.");
  }
  bool has_records = false;
  source.file.read("CUPTI_ACTIVITY_KIND_CUDA_EVENT", "eventId?", [&](Row) { has_records = true; });
  if (!has_records &&
      std::ranges::any_of(timeline.targets, [](const auto& t) { return t.event.has_value(); })) {
    notices.emplace_back(
        "The file does not say on which streams events were recorded, so the order between "
        "streams is unknown. nsys stores that with --cuda-event-trace=true.");
  }
}

}  // namespace

void read_gpu_tables(Source& source) {
  read_gpu_work(source);
  read_order_and_memory(source);
  number_devices_as_the_machine_does(source);
  note_what_is_missing(source);
}

}  // namespace warpglass::nsys
