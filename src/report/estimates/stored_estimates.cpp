#include "report/estimates/stored_estimates.hpp"

#include "base/error.hpp"
#include "report/estimates/estimate.hpp"
#include "report/kernels/compression.hpp"
#include "report/kernels/sass.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

// The views do not exist yet. Those of one cubin come together.
constexpr const char* kLaunches = R"(
  SELECT m.kernel_id, m.code_id, coalesce(o.cubin_id, 0), coalesce(f.mangled_name, f.name),
         d.compute_major, d.compute_minor, d.sm_count, d.l2_bytes,
         c.grid_x, c.grid_y, c.grid_z, c.block_x, c.block_y, c.block_z, c.registers,
         c.static_shared_bytes, c.dynamic_shared_bytes, c.local_bytes_per_thread,
         k.duration_ns, d.clock_khz, d.memory_bytes_per_second
  FROM stored.measurements m
  JOIN stored.codes o ON o.id = m.code_id
  JOIN stored.kernels k ON k.id = m.kernel_id
  JOIN stored.launch_configs c ON c.id = k.config_id
  JOIN stored.kernel_functions f ON f.id = c.function_id
  JOIN stored.streams s ON s.id = k.stream_id
  JOIN stored.processes p ON p.id = s.process_id
  LEFT JOIN stored.devices d ON d.run_id = p.run_id AND d.id = s.device
  WHERE p.run_id = $1 ORDER BY o.cubin_id, m.kernel_id)";

// A function that the kernel calls lies far behind it, and is not stepped.
std::vector<Instruction> read_code(const Database& report, const Value& code_id) {
  std::vector<Instruction> code;
  for_each_row(report,
               "SELECT pc_offset, sass FROM stored.instructions "
               "WHERE code_id = $1 AND pc_offset < $2 ORDER BY pc_offset",
               [&](const Batch& batch, size_t row) {
                 const std::string sass(batch.text(row, 1));
                 code.push_back({batch.integer(row, 0), sass, opcode_of(sass)});
               },
               {code_id, kCalleeSpacing});
  return code;
}

EstimatedLaunch launch_of(const Row& row, const std::string& arguments) {
  auto cell = row.begin() + 4;
  const auto next = [&] { return as_integer(*cell++); };
  EstimatedLaunch launch{.kernel = {.id = as_integer(row[0]),
                                    .mangled_name = as_text(row[3]),
                                    .compute_major = static_cast<int>(next() % 100),
                                    .compute_minor = static_cast<int>(next() % 10),
                                    .sm_count = next(),
                                    .l2_bytes = next(),
                                    .grid = {next(), next(), next()},
                                    .block = {next(), next(), next()},
                                    .registers = next(),
                                    .static_shared_bytes = next(),
                                    .dynamic_shared_bytes = next(),
                                    .local_bytes_per_thread = next(),
                                    .duration_ns = next()},
                         .arguments = arguments};
  launch.clock_hz = 1e3 * static_cast<double>(next());
  launch.dram_bytes_per_second = static_cast<double>(next());
  return launch;
}

void write_estimate(ReportWriter& report, const EstimatedLaunch& launch) {
  const Id id = launch.kernel.id;
  TableWriter& metrics =
      report.table("estimated_metrics", "kernel_id, metric, value, unit, caveat");
  KernelEstimate estimate;
  try {
    estimate = estimate_kernel(launch);
  } catch (const Error& error) {
    metrics.add({id, "smsp__inst_executed.sum", std::nullopt, "inst",
                 text("{}{}", kNotSteppedCaveat, error.what())});
  }
  for (const auto& [name, metric] : estimate.metrics) {
    metrics.add({id, name, metric.value, metric.unit, or_null(metric.caveat)});
  }
  TableWriter& arrays = report.table(
      "estimated_arrays", "kernel_id, address, span_bytes, bytes, is_written, is_local, is_copied");
  for (const TouchedArray& array : estimate.arrays) {
    arrays.add({id, static_cast<int64_t>(array.address), static_cast<int64_t>(array.span_bytes),
                array.bytes, array.is_written, array.is_local, array.is_copied});
  }
  TableWriter& values =
      report.table("estimated_instruction_metrics", "kernel_id, pc_offset, metric, value");
  TableWriter& unknowns =
      report.table("unknown_instructions", "kernel_id, pc_offset, unknown, cause, cause_pc_offset");
  for (size_t at = 0; at < estimate.instructions.size(); ++at) {
    const int64_t offset = launch.code[at].pc_offset;
    const auto& [counts, uncertainty] = estimate.instructions[at];
    for (const auto& [name, value] : counts) {
      values.add({id, offset, name, value});
    }
    if (uncertainty.unknown != Unknown::kNothing) {
      unknowns.add({id, offset, name_of(uncertainty.unknown), uncertainty.cause,
                    uncertainty.cause_pc_offset});
    }
  }
}

}  // namespace

void write_estimates(ReportWriter& report, Id run_id, const LaunchArguments& arguments,
                     const std::function<void(Id)>& done) {
  const Database& stored = report.database();
  std::pair<int64_t, std::string> cubin;
  for (const Row& row : stored.query(kLaunches, {run_id}).rows) {
    const auto given = arguments.find(as_integer(row[0]));
    if (given == arguments.end()) {
      continue;
    }
    const std::vector<Instruction> code = read_code(report.database(), row[1]);
    // The code's hint already says why there is none.
    if (code.empty()) {
      continue;
    }
    if (as_integer(row[2]) != cubin.first) {
      cubin = {as_integer(row[2]), decompress(as_text(stored.scalar(
                                       "SELECT zstd FROM stored.cubins WHERE id = $1", {row[2]})))};
    }
    EstimatedLaunch launch = launch_of(row, given->second);
    launch.code = code;
    launch.cubin = cubin.second;
    write_estimate(report, launch);
    if (done) {
      done(launch.kernel.id);
    }
  }
}

}  // namespace warpglass
