// What a report says about an event beyond its name and times.
#pragma once

#include "ui/server/timeline/layer.hpp"

namespace warpglass {

// A row for the event with this id, or for every event of the kind. The first column is the id.
// `_call` is the call that launched it, and `_stack` its stack.
Table event_facts(const Database& report, EventKind kind, std::optional<int64_t> id);

// Stack, function, module, file, line and whether it is the user's own code; the innermost first.
Table stack_frames(const Database& report, std::optional<int64_t> stack_id);

}  // namespace warpglass
