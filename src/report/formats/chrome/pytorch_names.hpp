// What PyTorch's profiler packs into names.
#pragma once

#include "report/formats/imported_stacks.hpp"
#include "report/store/timeline_writer.hpp"

namespace warpglass {

// From "Memcpy HtoD (Pageable -> Device)", "Memset (Device)" or ROCm's "CopyHostToDevice". The
// result refers to `name`.
MemoryOp describe_memory_op(std::string_view name, bool is_memset);

// An SQL expression that turns a `column` of kinds such as "Host-to-Device" into "HtoD".
std::string direction_letters_sql(std::string_view column);

// From "train.py(88): step". Any other text is taken as a function's name.
ImportedFrame python_frame(std::string_view name);

// The size of a tensor element such as "BFloat16", or 0 if it is not known.
int64_t element_bytes(std::string_view type);

// From an operator's arguments, such as `[[8, 2], []]` and `["float", "Scalar"]`. 0 if not known.
int64_t first_tensor_bytes(std::string_view shapes, std::string_view types);

}  // namespace warpglass
