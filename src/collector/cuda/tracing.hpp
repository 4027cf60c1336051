// CUDA tracing in this process: set up when the driver starts, and on only inside capture windows.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpglass {

// Opens or closes the window for all processes. When it returns, this process is tracing if the
// window is open. False if nothing changed.
bool set_capture_window(bool open) noexcept;

// Turns CUPTI on or off to match the window, and returns the edge that it now matches.
uint32_t follow_window();

void name_cuda_stream(void* stream, std::string_view name);

// Another part of the collector that needs CUPTI, which serves only one subscriber. Define one at
// namespace scope.
struct CuptiClient {
  // Runs once CUPTI is loaded, inside cuInit. Returns whether the client has work in this run. It
  // asks for its callbacks with `keep_callback`.
  using Start = bool (*)();
  // Gets every callback that is enabled, for whomever. It may throw.
  using Callback = void (*)(uint32_t domain, uint32_t id, const void* data);

  CuptiClient(Start start, Callback callback) noexcept;

  Start start;
  Callback callback;
  CuptiClient* next;
};

}  // namespace warpglass
