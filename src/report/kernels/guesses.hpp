// Where an estimate depends on loaded data it is unknown. If stepping's guess at it fits the
// measured time, that guess is kept under another name, and only the rules act on it.
#pragma once

#include "report/kernels/source.hpp"

namespace warpglass {

// Before the name of the metric that is guessed at.
constexpr std::string_view kGuessed = "guessed__";

bool has_guesses(const MeasuredKernel& kernel);
bool is_guessed(const MeasuredKernel& kernel, std::string_view metric);

// With the guesses in the place of what is unknown.
MeasuredKernel with_guesses(MeasuredKernel kernel);
KernelSource with_guesses(KernelSource source);

}  // namespace warpglass
