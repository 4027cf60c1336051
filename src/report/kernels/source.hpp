// A kernel's instructions and source lines, with what was measured on each.
#pragma once

#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

// A function that the kernel calls has offsets of its own, which are moved past the kernel's.
constexpr int64_t kCalleeSpacing = int64_t{1} << 32;

// What an estimate lacks. Each includes those before it.
enum class Unknown : uint8_t { kNothing, kAddresses, kThreads, kExecutions };
std::string_view name_of(Unknown unknown);

constexpr const char* kLoadedCause = "loaded data";
constexpr const char* kUnmodelledCause = "an instruction that is not modelled";
constexpr const char* kLongLoopCause = "a loop too long to follow";

struct Uncertainty {
  Unknown unknown = Unknown::kNothing;
  std::string cause;
  std::optional<int64_t> cause_pc_offset;  // The instruction that it goes back to.
};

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
  int64_t local_sectors = 0;
  // Only estimates have these. The first counts threads whose address another in their warp has.
  int64_t colliding_atomics = 0;
  int64_t dependent_loads = 0;  // Executions of global loads whose address was itself loaded.
  Unknown unknown = Unknown::kNothing;  // The most that any of its instructions lacks.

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
  Uncertainty uncertainty;
  CodeCounters guessed;  // What `counters` lacks, where there is a guess; see guesses.hpp.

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
  bool has_estimated_counts = false;
  bool has_estimated_samples = false;  // They are then millionths of the warps' time.
  bool is_debug_build = false;
  std::string hint;  // What is missing and how to get it, such as compiling with -lineinfo.

  // Null if there is none at that offset.
  const Instruction* instruction_at(std::optional<int64_t> pc_offset) const;
};

KernelSource read_kernel_source(const Database& report, const MeasuredKernel& kernel);

}  // namespace warpglass
