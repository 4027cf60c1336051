// Shell completion. The scripts of packaging/completion know no command or option: at each Tab
// they run `warpglass __complete WORD...`, with the words up to the cursor.
#pragma once

#include "ui/cli/syntax.hpp"

namespace warpglass {

constexpr const char* kCompleteArgument = "__complete";

// The first line says what the last word is: "files", "programs", or "words". After "words", each
// line is one that fits, a tab, and its description.
std::string completions(const Words& words);

}  // namespace warpglass
