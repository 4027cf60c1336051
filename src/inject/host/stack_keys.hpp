// Which stacks, frames and modules this process has defined (see journal/host_records.hpp).
#pragma once

#include <cstdint>

namespace warpglass {

// What every key starts from. It is new in a forked child and after a library is unloaded, so that
// everything is then defined afresh.
uint64_t key_salt();

// Changes when addresses may have come to mean other code.
uint64_t unload_count();

// The set is bounded, so it can forget a key. That costs only a repeated definition.
bool is_defined(uint64_t key);
void mark_defined(uint64_t key);

}  // namespace warpglass
