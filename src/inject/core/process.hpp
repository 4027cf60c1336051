// The beginning and end of a recorded process.
#pragma once

#include "inject/core/writing.hpp"

namespace warpglass {

// Makes the pool and passes it to the recorder.
bool open_pool(ProcessState& process);

// Writes the ProcessRecord.
void describe_process(Cursor& definitions);

// Saves what CUPTI still holds and notes how the process ends. Safe in a signal handler, and does
// nothing in the child of a vfork.
void prepare_to_end(ProcessEnding ending);

// The same where the process runs on, but its end will pass without a word from us.
void prepare_to_go_unseen();

// After an exec that failed.
void carry_on();

}  // namespace warpglass
