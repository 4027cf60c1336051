// What `doctor` looks at. Nothing here changes the machine.
#pragma once

#include <string>
#include <vector>

namespace warpglass {

struct Check {
  enum Verdict { kOk, kLimited, kMissing };
  std::string subject;
  Verdict verdict;
  std::string found;
  std::string remedy;
};

std::vector<Check> check_machine();

}  // namespace warpglass
