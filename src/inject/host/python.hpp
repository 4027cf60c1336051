// The CPython interpreter in this process, if there is one. Nothing here takes the GIL.
#pragma once

#include <cstdint>
#include <string_view>

#include "inject/host/capture_room.hpp"

namespace warpglass {

// Looks for the interpreter, unless it has been found. One that is embedded may be loaded late.
void find_python();

// Whether `address` is a part of the interpreter's global lock.
bool is_part_of_gil(const void* address);

enum class PythonReading {
  kDirect,   // The thread is in a call that it made, so its frames are whole.
  kChecked,  // It was interrupted anywhere, so the kernel does the reading.
};

// Defines the calling thread's Python stack and returns its key, or 0 if it has none.
uint64_t capture_python_stack(uint64_t salt, PythonReading reading, CaptureRoom& room);

// Whether the calling thread's innermost Python frame is PyTorch's call into autograd.
bool is_calling_autograd(CaptureRoom& room);

// Whether any Python frame of the calling thread is a function of this name, without its class, in
// a file whose path holds `file_part`.
bool is_inside_python_function(std::string_view file_part, std::string_view name);

}  // namespace warpglass
