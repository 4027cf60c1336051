// A replay restores pinned host memory too, and so would undo what another thread writes there
// meanwhile. Such writes cannot be seen, so `auto` does not replay where they are likely.
#pragma once

#include <cstddef>

namespace warpglass {

// Call these on the thread that pins, or launches.
void note_pinning(size_t bytes);
void note_launch();

bool may_other_thread_write_pinned_memory();

}  // namespace warpglass
