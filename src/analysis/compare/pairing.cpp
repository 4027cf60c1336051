#include "analysis/compare/pairing.hpp"

#include <algorithm>
#include <map>

#include "base/words.hpp"

namespace warpglass {

std::vector<KernelPair> pair_kernels(const std::vector<KernelIdentity>& before,
                                     const std::vector<KernelIdentity>& after) {
  // Spelling is compared only among this many, since that takes the square of their number.
  constexpr size_t kMostCandidates = 16;
  using Key = std::string (*)(const KernelIdentity&);
  constexpr Key kKeys[] = {
      [](const KernelIdentity& kernel) { return kernel.name + kernel.configuration; },
      [](const KernelIdentity& kernel) { return kernel.name; },
      [](const KernelIdentity& kernel) { return kernel.short_name; },
      [](const KernelIdentity& kernel) { return std::to_string(kernel.launches); },
      [](const KernelIdentity&) { return std::string(); }};
  std::vector<KernelPair> pairs(before.size());
  std::vector<bool> is_taken(after.size());
  for (const Key& key : kKeys) {
    std::map<std::string, std::pair<std::vector<size_t>, std::vector<size_t>>> groups;
    for (size_t i = 0; i < before.size(); ++i) {
      pairs[i].before = i;
      if (!pairs[i].after) {
        groups[key(before[i])].first.push_back(i);
      }
    }
    for (size_t i = 0; i < after.size(); ++i) {
      if (!is_taken[i]) {
        groups[key(after[i])].second.push_back(i);
      }
    }
    for (auto& [value, group] : groups) {
      auto& [olds, news] = group;
      // A launch count says little where the two sides have different numbers of such kernels.
      const bool is_guess = &key >= &kKeys[3];
      if (is_guess &&
          (olds.size() != news.size() || olds.size() > (value.empty() ? 1 : kMostCandidates))) {
        continue;
      }
      for (size_t i = 0; i < olds.size() && !news.empty(); ++i) {
        std::vector<std::string> names;
        for (size_t k = 0; k < std::min(news.size(), kMostCandidates); ++k) {
          names.push_back(after[news[k]].name);
        }
        const auto nearest =
            names.size() > 1 ? nearest_words(before[olds[i]].name, names, 1) : names;
        const auto chosen =
            news.begin() +
            (nearest.empty() ? 0 : std::ranges::find(names, nearest[0]) - names.begin());
        pairs[olds[i]].after = *chosen;
        is_taken[*chosen] = true;
        news.erase(chosen);
      }
    }
  }
  for (size_t i = 0; i < after.size(); ++i) {
    if (!is_taken[i]) {
      pairs.push_back({std::nullopt, i});
    }
  }
  return pairs;
}

std::string pair_label(const KernelPair& pair, const std::vector<KernelIdentity>& before,
                       const std::vector<KernelIdentity>& after) {
  if (!pair.before || !pair.after) {
    return pair.before ? before[*pair.before].short_name + " (gone)"
                       : after[*pair.after].short_name + " (new)";
  }
  const KernelIdentity& old = before[*pair.before];
  const KernelIdentity& now = after[*pair.after];
  return old.name == now.name               ? old.short_name
         : old.short_name == now.short_name ? old.short_name + " (new signature)"
                                            : old.short_name + " → " + now.short_name;
}

}  // namespace warpglass
