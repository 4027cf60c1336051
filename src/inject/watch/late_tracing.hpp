// Loads CUPTI into a watched process once it is needed, after which inject/cuda carries on as in
// any session. That is at the first window or, since only CUPTI tells which node of a graph a
// range was open for, at the first capture by a program that has labels to give.
#pragma once

namespace warpglass {

// Whether this recording is of that kind.
bool traces_late();

// Call it as the driver starts. It starts a thread, which ends once CUPTI is loaded.
void trace_when_needed();

// Call it before a capture begins. It may hold the thread while CUPTI loads.
void prepare_graph_labels();

// CUPTI's start could spoil a capture, so the two never overlap. Call it between making a capture
// known to is_any_capture_open and beginning it.
void wait_while_cupti_loads();

}  // namespace warpglass
