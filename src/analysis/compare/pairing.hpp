// Which kernel of one report is which of another, also where it was renamed.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpglass {

struct KernelIdentity {
  std::string name;
  std::string short_name;
  std::string configuration;  // Tells apart entries with one name. May be empty.
  int64_t launches = 0;
};

// Indices into the two lists. One is empty for a kernel that only the other report has.
struct KernelPair {
  std::optional<size_t> before;
  std::optional<size_t> after;
};

// By name and configuration, then by name, then by short name; then by launch count, where several
// qualify the most alike in spelling; and at last the only two that are left.
std::vector<KernelPair> pair_kernels(const std::vector<KernelIdentity>& before,
                                     const std::vector<KernelIdentity>& after);

// "scale", "scale → scale_fast", "scale (gone)" or "scale (new)".
std::string pair_label(const KernelPair& pair, const std::vector<KernelIdentity>& before,
                       const std::vector<KernelIdentity>& after);

}  // namespace warpglass
