#include "counters/pages/pages.hpp"
#include "render/tables.hpp"

namespace warpglass {
namespace {

Json launch_json(const KernelDetails& details) {
  const MeasuredKernel& kernel = details.kernel;
  return Json()
      .set("id", details.number)
      .set("kernel_id", kernel.id)
      .set("name", kernel.name)
      .set("code_hash", text_or_null(kernel.code_hash))
      .set("pid", kernel.pid)
      .set("device", kernel.device)
      .set("chip", text_or_null(kernel.chip))
      .set("grid", json_list(kernel.grid))
      .set("block", json_list(kernel.block))
      .set("launches", kernel.launches)
      .set("duration_ns", kernel.duration_ns)
      .set("replay_mode", text_or_null(kernel.replay_mode))
      .set("passes", kernel.passes)
      .set("bound", details.diagnosis.verdict.bound)
      .set("warnings", json_list(details.diagnosis.warnings));
}

Json kernel_finding_json(const KernelFinding& found) {
  return Json(found.finding).set("speedup", found.speedup);
}

Json section_json(const Section& section) {
  const auto value_json = [](const SectionValue& value) -> Json {
    return Json()
        .set("label", value.label)
        .set("metric", value.metric)
        .set("value", value.value)
        .set("unit", value.unit)
        .set("caveat", text_or_null(value.caveat));
  };
  const auto named_table = [](const Table& table) -> Json {
    return Json().set("name", table.name).set("title", table.title).set("rows", table_json(table));
  };
  return Json()
      .set("id", section.id)
      .set("title", section.title)
      .set("values", json_list(section.values, value_json))
      .set("tables", json_list(section.tables, named_table));
}

Json details_json(const KernelDetails& details) {
  const KernelDiagnosis& diagnosis = details.diagnosis;
  return launch_json(details)
      .set("limiter", text_or_null(diagnosis.verdict.limiter))
      .set("summary", diagnosis.verdict.summary)
      .set("outlook", text_or_null(diagnosis.outlook))
      .set("findings", json_list(diagnosis.findings, kernel_finding_json))
      .set("sections", json_list(details.sections, section_json));
}

Json raw_json(const KernelDetails& details) {
  Json metrics;
  for (const auto& [name, metric] : details.kernel.metrics) {
    metrics.set(name, Json()
                          .set("value", metric.value)
                          .set("unit", metric.unit)
                          .set("caveat", text_or_null(metric.caveat)));
  }
  return launch_json(details).set("metrics", std::move(metrics));
}

Json counters_json(const CodeCounters& counts) {
  const auto stall_json = [](const StallSamples& stall) -> Json {
    return Json().set("reason", stall.reason).set("samples", stall.samples);
  };
  return Json()
      .set("samples", counts.samples)
      .set("not_issued_samples", counts.not_issued_samples)
      .set("stalls", json_list(counts.stalls, stall_json))
      .set("executions", counts.executions)
      .set("thread_executions", counts.thread_executions)
      .set("sectors", counts.sectors)
      .set("excess_sectors", counts.excess_sectors)
      .set("wavefronts", counts.wavefronts)
      .set("excess_wavefronts", counts.excess_wavefronts);
}

Json line_json(const SourceLine& line) {
  return counters_json(line.counters)
      .set("file", line.location.file)
      .set("line", line.location.line)
      .set("text", line.text);
}

Json instruction_json(const Instruction& instruction) {
  return counters_json(instruction.counters)
      .set("pc_offset", instruction.pc_offset)
      .set("sass", instruction.sass)
      .set("ptx", text_or_null(instruction.ptx))
      .set("location", instruction.location)
      .set("inlined_at", json_list(instruction.inlined_at));
}

Json source_json(const KernelDetails& details) {
  const KernelSource& source = details.source;
  return launch_json(details)
      .set("hint", text_or_null(source.hint))
      .set("hottest",
           json_list(source.hottest, [&](size_t i) { return line_json(source.lines[i]); }))
      .set("lines", json_list(source.lines, line_json))
      .set("instructions", json_list(source.instructions, instruction_json));
}

}  // namespace

std::string page_json(Kernels kernels, std::string_view page) {
  const auto convert = page == "raw" ? raw_json : page == "source" ? source_json : details_json;
  return Json().set("schema", 1).set("kernels", json_list(kernels, convert)).dump(1) + '\n';
}

}  // namespace warpglass
