// The rows of a timeline, typed, with their dictionaries. Ingest and the importers write through
// this, so that a recording and an imported file are stored alike.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "report/store/writer.hpp"

namespace warpglass {

// A start and, unless it never finished, an end.
struct Span {
  int64_t start_ns = 0;
  std::optional<int64_t> end_ns;
};

struct LaunchConfig {
  Id function_id = 0;
  std::array<int64_t, 3> grid{};
  std::array<int64_t, 3> block{};
  std::array<int64_t, 3> cluster{};
  int64_t registers = 0;
  int64_t static_shared_bytes = 0;
  int64_t dynamic_shared_bytes = 0;
  int64_t local_bytes_per_thread = 0;
  int64_t shared_config_bytes = 0;
  int64_t max_active_clusters = 0;

  bool operator==(const LaunchConfig&) const = default;
};

struct GpuOp {
  Span span;
  Id stream_id = 0;
  Id api_call_id = 0;
  Id graph_node_id = 0;
  Id operator_id = 0;
};

struct MemoryOp {
  std::string_view kind;
  int64_t bytes = 0;
  std::string_view source_memory;
  std::string_view target_memory;
  std::optional<int> source_device;
  std::optional<int> target_device;
};

struct ApiCall {
  Id id = 0;  // From new_call_id(), since GPU work may need it before the call is complete.
  Span span;
  Id thread_id = 0;
  Id name_id = 0;
  int64_t correlation_id = 0;
  std::optional<int> result;
  Id scope_id = 0;
  Id parent_id = 0;
  Id stack_id = 0;
  std::optional<int64_t> bytes;
};

enum class RangeStyle { kPushPop, kStartEnd, kMark };

struct RangeLabel {
  std::string_view domain;
  std::string_view name;
  RangeStyle style = RangeStyle::kPushPop;
  std::string_view category;
  std::optional<uint32_t> color;
};

class TimelineWriter {
 public:
  explicit TimelineWriter(ReportWriter& report);
  ~TimelineWriter();

  ReportWriter& report() { return report_; }

  // These return the same id for the same arguments.
  Id call_name(std::string_view domain, std::string_view name, std::string_view category);
  Id range_label(const RangeLabel& label);
  Id launch_config(const LaunchConfig& config);
  // `name` is mangled or, where an imported file has no more than that, demangled.
  Id kernel_function(std::string_view name, std::string_view code_hash = {});

  Id new_call_id() { return ++last_call_id_; }
  void add_call(const ApiCall& call);
  // `profiler_ns` is what the caller has taken off the end of the recorded span.
  Id add_kernel(const GpuOp& op, Id config_id, int64_t profiler_ns = 0);
  Id add_memory_op(const GpuOp& op, const MemoryOp& memory);
  Id add_graph_launch(const GpuOp& op, int64_t graph);

 private:
  struct Dictionaries;

  ReportWriter& report_;
  std::unique_ptr<Dictionaries> known_;
  Id& last_call_id_;
  Id& last_op_id_;
  TableWriter& calls_;
  TableWriter& kernels_;
  TableWriter& memory_ops_;
};

inline Cell duration_of(const Span& span) {
  return span.end_ns ? Cell(*span.end_ns - span.start_ns) : Cell();
}

}  // namespace warpglass
