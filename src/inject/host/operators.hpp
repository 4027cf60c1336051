// PyTorch's operators, which its shim shows as ranges.
#pragma once

namespace warpglass {

void push_operator(const char* name);
void pop_operator();

// The shim's way to turn its observer off and on. Even one that does nothing slows each operator.
void set_operator_switch(void (*turn)(bool on));
void show_operators(bool on);

}  // namespace warpglass
