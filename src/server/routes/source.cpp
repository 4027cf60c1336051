// A kernel's source, PTX and SASS, and the host's source. The text comes from the report, never
// from the disk.
#include "analysis/kernel/source.hpp"

#include "server/route.hpp"

namespace warpglass {
namespace {

Json counters_json(const CodeCounters& counters) {
  const auto stall_json = [](const StallSamples& stall) -> Json {
    return Json::array().add(stall.reason).add(stall.samples);
  };
  return Json()
      .set("samples", counters.samples)
      .set("notIssued", counters.not_issued_samples)
      .set("stalls", json_list(counters.stalls, stall_json))
      .set("executions", counters.executions)
      .set("sectors", counters.sectors)
      .set("excessSectors", counters.excess_sectors)
      .set("wavefronts", counters.wavefronts)
      .set("excessWavefronts", counters.excess_wavefronts);
}

Json instruction_json(const Instruction& instruction) {
  return counters_json(instruction.counters)
      .set("offset", instruction.pc_offset)
      .set("sass", instruction.sass)
      .set("ptx", instruction.ptx)
      .set("ptxLine", instruction.ptx_line);
}

Json line_json(const SourceLine& line) {
  return counters_json(line.counters)
      .set("file", line.location.file)
      .set("line", line.location.line)
      .set("text", line.text)
      .set("instructions", json_list(line.instructions));
}

std::string source(Request& request) {
  ViewedReport& viewed = request.report();
  const MeasuredKernel& kernel = viewed.measured_kernel(request.integer("id"));
  const KernelSource code =
      viewed.look_up([&](const Report& report) { return read_kernel_source(report, kernel); });
  return Json()
      .set("instructions", json_list(code.instructions, instruction_json))
      .set("lines", json_list(code.lines, line_json))
      .set("hottest", json_list(code.hottest))
      .set("total", counters_json(code.total))
      .set("hint", code.hint)
      .dump();
}

// The lines of the user's host code that the report holds, with the time that it saw at each.
std::string host_source(Request& request) {
  return to_json(request.report().connect().query(R"(
    WITH sites AS (SELECT stack_id, file, line FROM stack_sites WHERE line > 0),
    times AS (
      SELECT stack_id, weight_ns AS cpu, 0 AS calls, 0 AS gpu FROM cpu_samples UNION ALL
      SELECT stack_id, 0, duration_ns, 0 FROM stored.api_calls WHERE nullif(parent_id, 0) IS NULL
      UNION ALL
      SELECT c.stack_id, 0, 0, o.duration_ns FROM gpu_ops o
      JOIN stored.api_calls c ON c.id = o.api_call_id),
    lines AS (
      SELECT file, line, sum(cpu) AS cpu, sum(calls) AS calls, sum(gpu) AS gpu
      FROM times JOIN sites USING (stack_id) GROUP BY ALL)
    SELECT file, line, text, cpu, calls, gpu
    FROM lines FULL JOIN host_sources USING (file, line) ORDER BY file, line)"))
      .dump();
}

const Route kSource("source", source);
const Route kHostSource("host-source", host_source);

}  // namespace
}  // namespace warpglass
