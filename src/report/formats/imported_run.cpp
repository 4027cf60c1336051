#include "report/formats/imported_run.hpp"

namespace warpglass {

void write_imported_run(ReportWriter& report, const ImportedRun& run, std::string_view kind) {
  report.table("runs", "id, kind, command, source, host, start_unix_ns, duration_ns")
      .add({kImportedRunId, kind, run.command, run.source, or_null(run.host), run.unix_ns_at_zero,
            run.duration_ns});
  for (const auto& [name, value] : run.properties) {
    report.table("properties", "run_id, name, value").add({kImportedRunId, name, value});
  }
  for (const std::string& line : run.notices) {
    report.table("notices", "run_id, text").add({kImportedRunId, line});
  }
  for (const auto& [id, device] : run.devices) {
    report
        .table("devices",
               "run_id, id, name, uuid, compute_major, compute_minor, sm_count, clock_khz, "
               "memory_bytes, memory_bytes_per_second, l2_bytes, copy_engines")
        .add({kImportedRunId, id, or_null(device.name), or_null(device.uuid), device.compute_major,
              device.compute_minor, device.sm_count, device.clock_khz, device.memory_bytes,
              device.memory_bytes_per_second, device.l2_bytes, device.copy_engines});
  }
}

}  // namespace warpglass
