// The buffers that CUPTI fills with activity records.
#pragma once

#include <cupti.h>

namespace warpglass {

CUptiResult lend_buffers();
// Before another client lends its own.
void stop_lending_buffers();

// Whether CUPTI holds any, which after a flush means that some work is unfinished.
bool has_buffers_out();

// Call after a flush. CUPTI keeps a buffer for as long as any record in it is unfinished, which a
// long queue or a hung kernel can make seconds or for ever. The memory is ours, though, so this
// takes the finished records out of such buffers where they lie.
void read_held_buffers();

}  // namespace warpglass
