// A fuzz target is one file, NAME_fuzz.cpp, that defines `fuzz`. Its "Instruments:" comments name
// the sources under src/ that fuzz.py compiles with coverage and sanitizers.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"

namespace warpglass {

// An Error is a refusal, and is fine. Any other exception is a fault.
void fuzz(std::string_view input);

// A file in memory that holds `input` until the next call.
Path file_holding(std::string_view input);

}  // namespace warpglass
