#include "target.hpp"

#include <sys/mman.h>

warpglass::Path warpglass::file_holding(std::string_view input) {
  static const Path path = text("/proc/self/fd/{}", memfd_create("input", 0));
  write_file(path, input);
  return path;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    warpglass::fuzz({data, size});
  } catch (const warpglass::Error&) {
    return 0;
  }
  return 0;
}

// Without libFuzzer, the program runs the files that it is given.
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    fmt::print("{}\n", argv[index]);
    std::fflush(stdout);
    const std::string input = warpglass::read_file(argv[index]);
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}
#endif
