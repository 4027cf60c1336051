// PyTorch prints its JSON by hand, and some versions print what is no JSON.
#pragma once

#include <string>

namespace warpglass {

// Mends those flaws in any piece of a trace, without moving a byte. Valid JSON keeps its meaning.
void mend_pytorch_flaws(std::string& text);

}  // namespace warpglass
