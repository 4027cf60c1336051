// Reads a seccomp filter that the program is about to install.
#pragma once

#include <cstdint>

namespace warpglass {

// Whether any system call of this architecture can get another answer than to run or to fail. The
// filters of container runtimes only make calls fail, which the collector copes with. `program` is
// the address of a sock_fprog, and one that cannot be read is false, since the kernel refuses it.
// Changes errno.
bool filter_may_kill(uint64_t program);

}  // namespace warpglass
