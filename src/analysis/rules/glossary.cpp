#include "analysis/rules/glossary.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>

#include "analysis/kernel/toml_files.hpp"
#include "base/embedded.hpp"
#include "base/files.hpp"

namespace warpglass {

std::span<const EmbeddedFile> timeline_explanation_files();

namespace {

std::vector<Explanation> timeline_explanations() {
  std::vector<Explanation> all;
  for (const EmbeddedFile& file : timeline_explanation_files()) {
    std::ranges::move(parse_explanations(file.text, Path(file.name).stem().string()),
                      std::back_inserter(all));
  }
  return all;
}

bool is_spelt_like(std::string_view a, std::string_view b) {
  const auto letters = [](std::string_view term) {
    std::string kept(term);
    std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return kept;
  };
  return strcasecmp(letters(a).c_str(), letters(b).c_str()) == 0;
}

}  // namespace

std::vector<Explanation> all_explanations() {
  std::vector<Explanation> all = timeline_explanations();
  std::ranges::copy(kernel_explanations(), std::back_inserter(all));
  return all;
}

std::optional<Explanation> explain_term(std::string_view term) {
  for (Explanation& entry : timeline_explanations()) {
    if (is_spelt_like(entry.term, term) || is_spelt_like(entry.title, term)) {
      return std::move(entry);
    }
  }
  return explain_kernel_term(term);
}

}  // namespace warpglass
