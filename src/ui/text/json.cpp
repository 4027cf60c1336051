#include "ui/text/json.hpp"

#include <nlohmann/json.hpp>

namespace warpglass {

struct Json::Tree {
  nlohmann::ordered_json node;
};

Json::Json() : tree_(std::make_unique<Tree>()) {}

Json::Json(bool value) : Json() { tree_->node = value; }

Json::Json(const Value& value) : Json() {
  std::visit(
      [this]<class T>(const T& held) {
        if constexpr (!std::is_same_v<T, std::monostate>) {
          tree_->node = held;
        }
      },
      value);
}

Json::Json(const Evidence& evidence) : Json() {
  set("name", evidence.name).set("value", evidence.value).set("unit", evidence.unit);
}

Json::Json(const SourceLocation& location) : Json() {
  set("file", location.file).set("line", location.line);
}

Json::Json(const Finding& finding) : Json() {
  set("rule", finding.rule)
      .set("subject", finding.subject)
      .set("saving_ns", finding.saving_ns)
      .set("evidence", json_list(finding.evidence))
      .set("advice", finding.advice)
      .set("location", finding.location)
      .set("title", finding.title)
      .set("detail", finding.detail);
}

Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::array() {
  Json json;
  json.tree_->node = nlohmann::ordered_json::array();
  return json;
}

Json&& Json::set(std::string_view key, Json value) {
  tree_->node[std::string(key)] = std::move(value.tree_->node);
  return std::move(*this);
}

Json&& Json::add(Json value) {
  tree_->node.push_back(std::move(value.tree_->node));
  return std::move(*this);
}

std::string Json::dump(int indent) const {
  return tree_->node.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace warpglass
