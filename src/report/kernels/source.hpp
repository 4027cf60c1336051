// A kernel's instructions and source lines, with what was measured on each.
#pragma once

#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

struct StallSamples {
  std::string reason;  // "long_scoreboard": a term of explanations.hpp.
  int64_t samples = 0;
};

// Executions count warps. Sectors are global memory's, and wavefronts shared memory's.
struct CodeCounters {
  int64_t samples = 0;
  int64_t not_issued_samples = 0;
  std::vector<StallSamples> stalls;  // The largest first.
  int64_t executions = 0;
  int64_t thread_executions = 0;
  int64_t predicated_on_thread_executions = 0;
  int64_t sectors = 0;
  int64_t excess_sectors = 0;
  int64_t wavefronts = 0;
  int64_t excess_wavefronts = 0;

  // Counts one of CUPTI's per-instruction metrics.
  void add(std::string_view metric, int64_t value);
  void add(const CodeCounters& other);
  int64_t stalled_on(std::string_view reason) const;
};

struct Instruction {
  int64_t pc_offset = 0;
  std::string sass;
  std::string opcode;  // "LDG.E.128", without the predicate.
  std::string ptx;     // The PTX statement that it came from, if known.
  int64_t ptx_line = 0;
  std::optional<SourceLocation> location;  // The innermost.
  std::vector<SourceLocation> inlined_at;  // Its callers, from the inside out.
  CodeCounters counters;

  // Gives the next line, from the inside out.
  void add_location(SourceLocation outer);
  // The line that it counts towards: the innermost outside the toolkit's and libraries' headers.
  std::optional<SourceLocation> own_location() const;
};

struct SourceLine {
  SourceLocation location;
  std::string text;  // Empty where the file was not found.
  CodeCounters counters;
  std::vector<size_t> instructions;  // Indices into KernelSource::instructions.
};

struct KernelSource {
  std::vector<Instruction> instructions;  // In order of address. Empty if no code was kept.
  std::vector<SourceLine> lines;  // In order of file and line, with their neighbours for context.
  std::vector<size_t> hottest;    // Indices into `lines` of those with samples, the most first.
  CodeCounters total;
  bool is_debug_build = false;
  std::string hint;  // What is missing and how to get it, such as compiling with -lineinfo.
};

KernelSource read_kernel_source(const Database& report, const MeasuredKernel& kernel);

}  // namespace warpglass
