// The open files that Warpglass was started with. They are meant for the program: whoever is at the
// other end of a pipe or a lock must see it close when the program closes it.
#pragma once

#include <cstdint>

namespace warpglass {

// Standard error is always kept.
enum class KeptFiles : uint8_t { kNone, kOutput, kAll };

// Keeps those above standard error from our own helpers.
void hold_back_inherited_files();

// These two are safe after a fork.
void pass_on_inherited_files();
void release_inherited_files(KeptFiles kept);

}  // namespace warpglass
