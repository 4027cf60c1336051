#include "report/ingest/counters/disassembly.hpp"

#include <sys/wait.h>

#include "base/error.hpp"
#include "base/spawn.hpp"
#include "base/words.hpp"
#include "nvidia/locate.hpp"

namespace warpglass {

Disassembly disassemble(std::string_view bytes, const std::set<std::string>& functions) {
  const Cubin cubin(bytes);
  Disassembly result{.is_debug_build = !cubin.section(".nv_debug_info_reg_sass").empty()};
  std::vector<std::string> indices;
  for (const std::string& function : functions) {
    if (const std::optional<size_t> index = cubin.symbol_index(function)) {
      indices.push_back(std::to_string(*index));
    }
  }
  static const std::optional<Path> nvdisasm = find_cuda_file("nvdisasm");
  if (!nvdisasm) {
    result.problem =
        "There are no instructions or lines, because nvdisasm was not found. Install it (`pip "
        "install nvidia-cuda-nvdisasm`, or the CUDA toolkit) and record again.";
  } else if (indices.empty()) {
    result.problem = "The kernel's machine code was not seen being loaded, so it cannot be shown.";
  }
  if (!result.problem.empty()) {
    return result;
  }
  const ScratchFolder folder;
  const Path input = folder.path() / "code.cubin";
  const Path output = folder.path() / "listing";
  write_file(input, bytes);
  const int pid = spawn({*nvdisasm, "-c", "-ndf", "-gi", "-gp", "-fun", join(indices, ","), input},
                        {.input = "/dev/null", .output = output, .joins_errors_to_output = true});
  if (pid == 0) {
    result.problem = text("{} could not be started: {}. Install it again.", nvdisasm->string(),
                          system_error_text());
    return result;
  }
  // The recorder may reap it first, so only its output tells how it went.
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
  const std::vector<std::string> lines = split(read_file(output), '\n');
  result.functions = read_listing(lines, cubin);
  if (result.functions.empty()) {
    result.problem = text("{} could not read the machine code ({}). Install a newer one.",
                          nvdisasm->string(), lines.empty() ? "no output" : lines.back());
  }
  return result;
}

}  // namespace warpglass
