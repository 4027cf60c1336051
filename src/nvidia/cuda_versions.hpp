// The major versions of CUDA that Warpglass works with.
#pragma once

namespace warpglass {

constexpr int kOldestCuda = 12;
// That of the CUPTI which ships with us, and of the headers that we are compiled with.
constexpr int kOwnCuda = 13;

}  // namespace warpglass
