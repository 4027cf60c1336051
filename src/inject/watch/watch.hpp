// Watching a process: its calls of the driver are seen without CUPTI, which is loaded only once a
// window needs it.
#pragma once

namespace warpglass {

// Call it as the driver starts. False in a recording that needs CUPTI at once.
bool start_watching();

}  // namespace warpglass
