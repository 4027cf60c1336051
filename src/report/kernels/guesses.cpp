#include "report/kernels/guesses.hpp"

namespace warpglass {

bool has_guesses(const MeasuredKernel& kernel) {
  const auto first = kernel.metrics.lower_bound(kGuessed);
  return first != kernel.metrics.end() && first->first.starts_with(kGuessed);
}

bool is_guessed(const MeasuredKernel& kernel, std::string_view metric) {
  return kernel.metrics.contains(std::string(kGuessed).append(metric));
}

MeasuredKernel with_guesses(MeasuredKernel kernel) {
  for (const auto& [name, guess] : kernel.metrics) {
    if (name.starts_with(kGuessed) && !kernel.value(name.substr(kGuessed.size()))) {
      kernel.metrics[name.substr(kGuessed.size())] = guess;
    }
  }
  return kernel;
}

KernelSource with_guesses(KernelSource source) {
  for (Instruction& instruction : source.instructions) {
    instruction.counters.add(instruction.guessed);
    source.total.add(instruction.guessed);
  }
  return source;
}

}  // namespace warpglass
