#include "report/store/timeline_writer.hpp"

#include <unordered_map>

#include "base/bytes.hpp"
#include "base/kernel_names.hpp"

namespace warpglass {
namespace {

// The ids of a table's rows, by a key made of their values.
class Dictionary {
 public:
  Dictionary(ReportWriter& report, const std::string& table, const std::string& columns)
      : rows(report.table(table, columns)), last_id_(report.last_id(table)) {}

  // Calls `add_row` with a new id where the parts have not been seen together.
  Id find(std::initializer_list<std::string_view> parts, const auto& add_row) {
    key_.clear();
    for (const std::string_view part : parts) {
      key_.append(part).push_back('\0');
    }
    if (const auto known = ids_.find(key_); known != ids_.end()) {
      return known->second;
    }
    if (ids_.size() == kMostRemembered) {
      ids_.clear();
    }
    ids_.emplace(key_, ++last_id_);
    add_row(last_id_);
    return last_id_;
  }

  TableWriter& rows;

 private:
  // A program may give every range its own name. Forgetting costs only a repeated row.
  static constexpr size_t kMostRemembered = 1 << 20;

  Id& last_id_;
  std::string key_;
  std::unordered_map<std::string, Id> ids_;
};

template <class T>
std::string_view key_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  return bytes_of(value);
}

constexpr std::array kStyleNames = {"PushPop", "StartEnd", "Mark"};

}  // namespace

struct TimelineWriter::Dictionaries {
  Dictionary call_names;
  Dictionary labels;
  Dictionary functions;
  Dictionary configs;
};

TimelineWriter::TimelineWriter(ReportWriter& report)
    : report_(report),
      known_(new Dictionaries{
          {report, "call_names", "id, domain, name, category"},
          {report, "range_labels", "id, domain, name, style, category, color"},
          {report, "kernel_functions", "id, name, short_name, mangled_name, code_hash"},
          {report, "launch_configs",
           "id, function_id, grid_x, grid_y, grid_z, block_x, block_y, block_z, cluster_x, "
           "cluster_y, cluster_z, registers, static_shared_bytes, dynamic_shared_bytes, "
           "local_bytes_per_thread, shared_config_bytes, max_active_clusters"}}),
      last_call_id_(report.last_id("api_calls")),
      last_op_id_(report.last_id("kernels")),
      calls_(report.table("api_calls",
                          "id, start_ns, duration_ns, thread_id, name_id, correlation_id, result, "
                          "scope_id, parent_id, stack_id, bytes")),
      kernels_(report.table("kernels",
                            "id, start_ns, duration_ns, stream_id, config_id, api_call_id, "
                            "graph_node_id, operator_id, profiler_ns")),
      memory_ops_(report.table(
          "memory_ops",
          "id, start_ns, duration_ns, stream_id, kind, bytes, source_memory, target_memory, "
          "source_device, target_device, api_call_id, graph_node_id, operator_id")) {}

TimelineWriter::~TimelineWriter() = default;

Id TimelineWriter::call_name(std::string_view domain, std::string_view name,
                             std::string_view category) {
  return known_->call_names.find({domain, name, category}, [&](Id id) {
    known_->call_names.rows.add({id, domain, name, category});
  });
}

Id TimelineWriter::range_label(const RangeLabel& label) {
  const char* style = kStyleNames[static_cast<size_t>(label.style)];
  const int64_t color = label.color ? int64_t{*label.color} : -1;
  return known_->labels.find(
      {label.domain, label.name, key_of(label.style), label.category, key_of(color)}, [&](Id id) {
        known_->labels.rows.add(
            {id, label.domain, label.name, style, or_null(label.category), label.color});
      });
}

Id TimelineWriter::kernel_function(std::string_view name, std::string_view code_hash) {
  return known_->functions.find({name, code_hash}, [&](Id id) {
    const std::string full_name = demangle(name);
    known_->functions.rows.add(
        {id, full_name, short_kernel_name(full_name), name, or_null(code_hash)});
  });
}

Id TimelineWriter::launch_config(const LaunchConfig& c) {
  return known_->configs.find({key_of(c)}, [&](Id id) {
    known_->configs.rows.add({id, c.function_id, c.grid[0], c.grid[1], c.grid[2], c.block[0],
                              c.block[1], c.block[2], or_null(c.cluster[0]), or_null(c.cluster[1]),
                              or_null(c.cluster[2]), or_null(c.registers), c.static_shared_bytes,
                              c.dynamic_shared_bytes, c.local_bytes_per_thread,
                              or_null(c.shared_config_bytes), or_null(c.max_active_clusters)});
  });
}

void TimelineWriter::add_call(const ApiCall& call) {
  calls_.add({call.id, call.span.start_ns, duration_of(call.span), call.thread_id, call.name_id,
              or_null(call.correlation_id), call.result, or_null(call.scope_id),
              or_null(call.parent_id), or_null(call.stack_id), call.bytes});
}

Id TimelineWriter::add_kernel(const GpuOp& op, Id config_id, int64_t profiler_ns) {
  kernels_.add({++last_op_id_, op.span.start_ns, duration_of(op.span), op.stream_id, config_id,
                or_null(op.api_call_id), or_null(op.graph_node_id), or_null(op.operator_id),
                or_null(profiler_ns)});
  return last_op_id_;
}

Id TimelineWriter::add_memory_op(const GpuOp& op, const MemoryOp& memory) {
  memory_ops_.add({++last_op_id_, op.span.start_ns, duration_of(op.span), op.stream_id, memory.kind,
                   memory.bytes, or_null(memory.source_memory), or_null(memory.target_memory),
                   memory.source_device, memory.target_device, or_null(op.api_call_id),
                   or_null(op.graph_node_id), or_null(op.operator_id)});
  return last_op_id_;
}

Id TimelineWriter::add_graph_launch(const GpuOp& op, int64_t graph) {
  report_.table("graph_launches", "id, start_ns, duration_ns, stream_id, graph, api_call_id")
      .add({++last_op_id_, op.span.start_ns, duration_of(op.span), op.stream_id, graph,
            or_null(op.api_call_id)});
  return last_op_id_;
}

}  // namespace warpglass
