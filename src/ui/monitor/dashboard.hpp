// `monitor --live`: the whole terminal, with graphs of the recent past.
#pragma once

#include "ui/monitor/device_text.hpp"

namespace warpglass {

// Returns when the user quits. Fails unless it runs on a terminal.
void show_dashboard(Devices devices, double period_s);

}  // namespace warpglass
