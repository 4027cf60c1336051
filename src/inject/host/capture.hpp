// The calling thread's stack, as a key that records can carry. A stack that has been seen before
// costs a few loads for each frame, and no lock, allocation or system call.
#pragma once

#include "arch/unwind.hpp"
#include "journal/host_records.hpp"

namespace warpglass {

struct StackParts {
  bool native = false;
  bool python = false;
};

// The caller keeps errno and is InsideCollector.
StackKey capture_stack(StackParts parts);

// The same, but a call that a signal handler makes gets no Python frames. They may be half made,
// and reading them safely takes so long that a program with frequent signals would do nothing else.
StackKey capture_stack_at_os_call(StackParts parts);

// For a signal handler: the stack of what it interrupted.
StackKey capture_interrupted_stack(const Registers& registers, StackParts parts);

// PyTorch runs a backward pass on threads of its own, which have no Python frames, while the thread
// that asked for it waits. For the length of such a wait, they borrow the waiter's.
void lend_python_stack_to_autograd();
void take_back_python_stack();

}  // namespace warpglass
