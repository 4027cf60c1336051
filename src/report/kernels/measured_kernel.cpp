#include "report/kernels/measured_kernel.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "report/kernels/derived_metrics.hpp"
#include "report/kernels/display_name.hpp"
#include "report/kernels/formula.hpp"
#include "report/kernels/guesses.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

// A block takes every barrier up to the highest that its code names, and all 16 if a register
// names one. The carve-out and the clusters that fit are known only from a timeline's launches.
constexpr const char* kLaunches = R"(
  WITH barriers AS (
    SELECT code_id, 1 + max(coalesce(try_cast(regexp_extract(sass, 'BAR\S* (0x\w)\b', 1) AS INT), 15))
           AS barriers
    FROM stored.instructions
    WHERE regexp_matches(sass, '^(@\S+ +)?BAR\.(SYNC|ARV|RED)\b') GROUP BY code_id
  ), limits AS (
    SELECT name, grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared_bytes,
           max(shared_config_bytes) AS shared_config_bytes,
           max(try_cast(cluster_x::DOUBLE * cluster_y * cluster_z AS INT)) AS cluster_blocks,
           max(max_active_clusters) AS max_active_clusters
    FROM stored.launch_configs c JOIN stored.kernel_functions f ON f.id = c.function_id
    WHERE coalesce(shared_config_bytes, max_active_clusters, cluster_x) NOTNULL GROUP BY ALL
  )
  SELECT k.id, k.run_id, k.name, k.short_name, k.mangled_name, k.code_hash,
         k.pid, p.command, p.host, k.device, k.context, k.stream,
         d.name, m.chip, d.compute_major, d.compute_minor, d.sm_count, d.l2_bytes,
         k.grid_x, k.grid_y, k.grid_z, k.block_x, k.block_y, k.block_z, k.registers,
         k.static_shared_bytes, k.dynamic_shared_bytes, k.local_bytes_per_thread,
         b.barriers, l.shared_config_bytes, l.cluster_blocks, l.max_active_clusters,
         m.replay_mode, m.passes, coalesce(m.launches, 1), k.duration_ns, m.duration_spread_ns,
         (SELECT any_value(value) FROM properties WHERE run_id = k.run_id AND name = 'metrics')
  FROM kernels k
  LEFT JOIN limits l
    USING (name, grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared_bytes)
  JOIN processes p ON p.id = k.process_id
  LEFT JOIN measurements m ON m.kernel_id = k.id
  LEFT JOIN barriers b ON b.code_id = m.code_id
  LEFT JOIN devices d ON d.run_id = k.run_id AND d.id = k.device
  WHERE k.id IN (SELECT kernel_id FROM measurements UNION SELECT kernel_id FROM kernel_metrics)
  ORDER BY k.id)";

std::optional<double> known_real(const Value& value) {
  return is_known(value) ? std::optional(as_real(value)) : std::nullopt;
}

MeasuredKernel kernel_of(const Row& row) {
  auto cell = row.begin();
  const auto integer = [&] { return as_integer(*cell++); };
  const auto word = [&] { return as_text(*cell++); };
  const auto program = [&] {
    const std::string command = word();
    return Path(command.substr(0, command.find(' '))).filename().string();
  };
  return {.id = integer(),
          .run_id = integer(),
          .name = word(),
          .short_name = word(),
          .mangled_name = word(),
          .code_hash = word(),
          .pid = integer(),
          .process_name = program(),
          .host = word(),
          .device = integer(),
          .context = integer(),
          .stream = integer(),
          .device_name = word(),
          .chip = word(),
          .compute_major = static_cast<int>(integer()),
          .compute_minor = static_cast<int>(integer()),
          .sm_count = integer(),
          .l2_bytes = integer(),
          .grid = {integer(), integer(), integer()},
          .block = {integer(), integer(), integer()},
          .registers = integer(),
          .static_shared_bytes = integer(),
          .dynamic_shared_bytes = integer(),
          .local_bytes_per_thread = integer(),
          .barriers = integer(),
          .shared_config_bytes = integer(),
          .cluster_blocks = integer(),
          .max_active_clusters = integer(),
          .replay_mode = word(),
          .passes = integer(),
          .launches = integer(),
          .duration_ns = known_real(*cell++),
          .duration_spread_ns = known_real(*cell++),
          .named_metrics = split(word(), ',')};
}

// Counters must come first.
void add_metric(MeasuredKernel& kernel, const std::string& name, MetricValue metric) {
  const auto known = kernel.metrics.find(name);
  const bool was_asked_for = known != kernel.metrics.end();
  // Shares of stalls add up only within one source. And one who names a counter wants just that.
  const bool is_barred = name.starts_with(kStallSamples)
                             ? kernel.value("derived__samples").has_value()
                             : std::ranges::count(kernel.named_metrics, name) > 0 && was_asked_for;
  if (!metric.is_estimated ||
      (!is_barred && (!was_asked_for || (!known->second.value && metric.value)))) {
    kernel.metrics[name] = std::move(metric);
  }
}

}  // namespace

std::optional<double> MeasuredKernel::value(std::string_view metric) const {
  const auto found = metrics.find(metric);
  return found != metrics.end() ? found->second.value : std::nullopt;
}

std::optional<double> MeasuredKernel::compute(std::string_view formula) const {
  return evaluate_formula(formula, [&](const MetricUse& use) { return value(use.name); });
}

bool MeasuredKernel::is_estimated(std::string_view formula) const {
  return std::ranges::any_of(metrics_in(formula), [&](const MetricUse& use) {
    const auto found = metrics.find(use.name);
    return found != metrics.end() && found->second.is_estimated;
  });
}

void add_launch_metrics(MeasuredKernel& kernel) {
  for (const ComputedMetric& metric : computed_metrics()) {
    // An imported file may lack these, and every real kernel has registers.
    const bool is_resource = metric.unit == "register" || metric.unit == "byte";
    if ((is_resource && kernel.registers == 0) || (metric.unit == "SM" && kernel.sm_count == 0)) {
      continue;
    }
    if (const auto value = metric.of_launch ? metric.of_launch(kernel) : std::nullopt) {
      kernel.metrics.emplace(metric.name, MetricValue{value, metric.unit, ""});
    }
  }
}

std::vector<MeasuredKernel> read_measured_kernels(const Database& report) {
  return read_kernels(report, false);
}

std::vector<MeasuredKernel> read_kernels(const Database& report, bool ignores_counters) {
  std::vector<MeasuredKernel> kernels;
  std::map<int64_t, size_t> index_of;
  for (const Row& row : report.query(kLaunches).rows) {
    if (index_of.emplace(as_integer(row[0]), kernels.size()).second) {
      kernels.emplace_back(kernel_of(row)).ignores_counters = ignores_counters;
    }
  }
  for (const bool is_estimated : {false, true}) {
    for_each_row(
        report,
        text("SELECT kernel_id, metric, value, unit, caveat FROM stored.{}_metrics WHERE {}",
             is_estimated ? "estimated" : "kernel", is_estimated || !ignores_counters),
        [&](const Batch& batch, size_t row) {
          if (const auto at = index_of.find(batch.integer(row, 0)); at != index_of.end()) {
            add_metric(kernels[at->second], std::string(batch.text(row, 1)),
                       {known_real(batch.value(row, 2)), std::string(batch.text(row, 3)),
                        std::string(batch.text(row, 4)), is_estimated});
          }
        });
  }
  for (MeasuredKernel& kernel : kernels) {
    add_launch_metrics(kernel);
    if (!kernel.is_estimated()) {
      std::erase_if(kernel.metrics,
                    [](const auto& each) { return each.first.starts_with(kGuessed); });
    }
    if (const auto duration = kernel.value("gpu__time_duration.sum")) {
      kernel.duration_ns = duration;
    } else if (kernel.duration_ns && kernel.is_estimated()) {
      kernel.metrics["gpu__time_duration.sum"] = {kernel.duration_ns, "ns"};
    }
    if (ignores_counters) {
      kernel.replay_mode.clear();
      kernel.passes = 0;
    }
  }
  return kernels;
}

std::string display_name(const MeasuredKernel& kernel) {
  return display_name(kernel.name, kernel.short_name);
}

}  // namespace warpglass
