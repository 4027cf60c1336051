#include "analysis/kernel/toml_files.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

using Node = toml::node_view<const toml::node>;

[[noreturn]] void reject(const toml::node& node, std::string_view problem) {
  throw toml::parse_error(std::string(problem).c_str(), node.source());
}

void allow_keys(const toml::table& table, const Words& keys) {
  for (const auto& [key, node] : table) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      reject(node, text("`{}` is not one of the keys {}", key.str(), join(keys, ", ")));
    }
  }
}

std::string text_of(const toml::node& node) {
  if (!node.is_string()) {
    reject(node, "this must be text in quotes");
  }
  return node.as_string()->get();
}

std::string text_or(Node node, const std::string& otherwise) {
  return node ? text_of(*node.node()) : otherwise;
}

const toml::array& list_of(Node node) {
  static const toml::array kNone;
  if (node && !node.is_array()) {
    reject(*node.node(), "this must be a list in square brackets");
  }
  return node ? *node.as_array() : kNone;
}

Words words_of(Node node) {
  Words words;
  for (const toml::node& word : list_of(node)) {
    words.push_back(text_of(word));
  }
  return words;
}

// A list of `least` to `most` texts, padded with empty ones.
Words fields_of(const toml::node& node, size_t least, size_t most, std::string_view form) {
  Words fields = words_of(Node(node));
  if (fields.size() < least || fields.size() > most) {
    reject(node, text("this must have the form {}", form));
  }
  fields.resize(most);
  return fields;
}

std::string checked_formula(const toml::node& node, const std::string& formula) {
  try {
    metrics_in(formula);
  } catch (const Error& error) {
    reject(node, error.what());
  }
  return formula;
}

std::string fill_in(std::string pattern, const std::string& key) {
  for (size_t at = 0; (at = pattern.find("{}", at)) != std::string::npos; at += key.size()) {
    pattern.replace(at, 2, key);
  }
  return pattern;
}

SectionDefinition::Grid parse_grid(const toml::node& node) {
  if (!node.is_table()) {
    reject(node, "start each table with [[table]]");
  }
  const toml::table& table = *node.as_table();
  allow_keys(table, {"name", "title", "ranked", "columns", "rows"});
  SectionDefinition::Grid grid;
  grid.name = text_or(table["name"], "table");
  grid.title = text_or(table["title"], grid.name);
  grid.ranked = table["ranked"].value_or(false);
  Words patterns;
  for (const toml::node& column : list_of(table["columns"])) {
    const Words fields =
        fields_of(column, grid.columns.empty() ? 1 : 3, 3, "[name, unit, formula]");
    grid.columns.push_back({fields[0], fields[1]});
    patterns.push_back(fields[2]);
  }
  if (patterns.size() < 2) {
    reject(node, "a table needs a column for its labels and at least one more");
  }
  for (const toml::node& row : list_of(table["rows"])) {
    const Words fields = fields_of(row, 2, 2, "[label, what stands for {} in the columns]");
    grid.rows.push_back({fields[0], {}});
    for (const std::string& pattern : std::span(patterns).subspan(1)) {
      grid.rows.back().formulas.push_back(checked_formula(row, fill_in(pattern, fields[1])));
    }
  }
  return grid;
}

SectionDefinition section_of(const toml::table& file, const std::string& stem) {
  allow_keys(file, {"id", "title", "description", "aliases", "sets", "order", "metrics", "table",
                    "views", "collect"});
  constexpr int64_t kAfterOurs = 100;
  SectionDefinition section;
  section.id = text_or(file["id"], stem);
  section.title = text_or(file["title"], section.id);
  section.description = text_or(file["description"], "");
  section.aliases = words_of(file["aliases"]);
  section.sets = words_of(file["sets"]);
  section.order = file["order"].value_or(kAfterOurs);
  section.views = words_of(file["views"]);
  for (const toml::node& formula : list_of(file["collect"])) {
    section.collect.push_back(checked_formula(formula, text_of(formula)));
  }
  for (const toml::node& item : list_of(file["metrics"])) {
    const Words fields = fields_of(item, 2, 3, "[label, formula] or [label, formula, unit]");
    section.items.push_back({fields[0], checked_formula(item, fields[1]), fields[2]});
  }
  for (const toml::node& grid : list_of(file["table"])) {
    section.grids.push_back(parse_grid(grid));
  }
  return section;
}

}  // namespace

SectionDefinition parse_section(std::string_view content, const std::string& path) {
  try {
    return section_of(toml::parse(content), Path(path).stem());
  } catch (const toml::parse_error& error) {
    fail("{}:{}: {}. Correct the section file, or move it away.", path, error.source().begin.line,
         error.description());
  }
}

std::vector<KernelExplanation> parse_explanations(std::span<const EmbeddedFile> files) {
  std::vector<KernelExplanation> explanations;
  for (const EmbeddedFile& file : files) {
    const toml::table table = toml::parse(file.text);
    for (const auto& [term, node] : table) {
      const Node entry(node);
      explanations.push_back({std::string(term.str()), Path(file.name).stem().string(),
                              text_or(entry["title"], ""), text_or(entry["meaning"], ""),
                              text_or(entry["advice"], ""), text_or(entry["group"], "")});
    }
  }
  return explanations;
}

}  // namespace warpglass
