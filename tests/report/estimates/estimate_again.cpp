// Copies a report with its estimates made anew, so that today's model can be held to counters that
// were recorded earlier. It prints each kernel's id, the seconds of CPU time that its estimate took
// and, with --disassemble, its share of the report's disassembly.
// usage: estimate_again REPORT COPY [--disassemble]
#include <sys/times.h>
#include <unistd.h>

#include <ctime>

#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/words.hpp"
#include "report/estimates/stored_estimates.hpp"
#include "report/ingest/counters/disassembly.hpp"
#include "report/kernels/compression.hpp"
#include "report/store/schema.hpp"

namespace warpglass {
namespace {

// With that of children.
double cpu_seconds() {
  tms used{};
  times(&used);
  return 1.0 * std::clock() / CLOCKS_PER_SEC +
         1.0 * (used.tms_cutime + used.tms_cstime) / sysconf(_SC_CLK_TCK);
}

// A kernel's share of what it takes to disassemble them all.
double disassembly_seconds(const Database& report) {
  constexpr const char* kKernels = R"(
    SELECT DISTINCT o.cubin_id, coalesce(f.mangled_name, f.name) FROM stored.measurements m
    JOIN stored.codes o ON o.id = m.code_id
    JOIN stored.kernels k ON k.id = m.kernel_id
    JOIN stored.launch_configs c ON c.id = k.config_id
    JOIN stored.kernel_functions f ON f.id = c.function_id
    WHERE o.cubin_id IS NOT NULL)";
  const Table kernels = report.query(kKernels);
  std::vector<WantedCode> wanted;
  for (const Row& cubin : report.query("SELECT id, zstd FROM stored.cubins").rows) {
    WantedCode& module = wanted.emplace_back(decompress(as_text(cubin[1])));
    for (const Row& kernel : kernels.rows) {
      if (kernel[0] == cubin[0]) {
        module.functions.insert(as_text(kernel[1]));
      }
    }
  }
  const double start = cpu_seconds();
  disassemble(wanted);
  return (cpu_seconds() - start) / static_cast<double>(kernels.rows.size());
}

// The tables are made anew, since the report may be older than one of them.
void clear_estimates(const Database& report) {
  for (const StoredTable& table : schema_tables()) {
    if (table.name.starts_with("estimated_") || table.name == "unknown_instructions") {
      const auto columns = vector_of(
          table.columns, [](const auto& column) { return column.name + ' ' + column.type; });
      report.execute(
          text("CREATE OR REPLACE TABLE stored.{} ({})", table.name, join(columns, ", ")));
    }
  }
}

LaunchArguments kept_arguments(const Database& report) {
  constexpr const char* kKept =
      "SELECT kernel_id, arguments FROM stored.measurements WHERE arguments IS NOT NULL";
  LaunchArguments arguments;
  for (const Row& row : report.query(kKept).rows) {
    arguments[as_integer(row[0])] = as_text(row[1]);
  }
  return arguments;
}

}  // namespace
}  // namespace warpglass

int main(int argc, char** argv) {
  using namespace warpglass;
  if (argc != 3 && argc != 4) {
    return 2;
  }
  ReportWriter report{Path(argv[1])};
  const LaunchArguments arguments = kept_arguments(report.database());
  if (arguments.empty()) {
    fmt::print(stderr, "{} has no arguments. Record with WARPGLASS_KEEP_ARGUMENTS=1.\n", argv[1]);
    return 1;
  }
  clear_estimates(report.database());
  const double disassembly = argc == 4 ? disassembly_seconds(report.database()) : 0;
  for (const Row& run : report.database().query("SELECT id FROM stored.runs").rows) {
    double start = cpu_seconds();
    write_estimates(report, as_integer(run[0]), arguments, [&](Id kernel) {
      fmt::print("{} {} {}\n", kernel, cpu_seconds() - start, disassembly);
      start = cpu_seconds();
    });
  }
  report.finish(argv[2]);
}
