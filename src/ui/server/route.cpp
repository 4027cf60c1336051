#include "ui/server/route.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

std::map<std::string_view, Route::Answer>& routes() {
  static std::map<std::string_view, Route::Answer> all;
  return all;
}

template <class Number>
Number whole_number(std::string_view word) {
  const std::optional<Number> number = parse_number<Number>(word);
  if (!number) {
    fail<UsageError>("\"{}\" is not a whole number.", word);
  }
  return *number;
}

// An integer that a browser would round goes as text, as does a real that JSON lacks.
Json exact_json(const Value& value) {
  if (const auto* real = std::get_if<double>(&value); real && !std::isfinite(*real)) {
    return text("{}", *real);
  }
  const auto* integer = std::get_if<int64_t>(&value);
  const bool too_long = integer && (*integer > kLatestNs || *integer < -kLatestNs);
  return too_long ? Json(std::to_string(*integer)) : Json(value);
}

}  // namespace

std::string Request::word(std::string_view name) const {
  const auto found = arguments_.find(name);
  return found == arguments_.end() ? "" : found->second;
}

int64_t Request::integer(std::string_view name, std::optional<int64_t> if_missing) const {
  if (has(name)) {
    return std::clamp(whole_number<int64_t>(word(name)), -kLatestNs, kLatestNs);
  }
  if (!if_missing) {
    fail<UsageError>("the request lacks its parameter `{}`.", name);
  }
  return *if_missing;
}

ViewedReport& Request::report(std::string_view parameter) {
  return *held_.emplace_back(catalog_.open(word(parameter)));
}

Route::Route(std::string_view name, Answer answer) { routes()[name] = answer; }

Route::Answer find_route(std::string_view name) {
  const auto found = routes().find(name);
  return found == routes().end() ? nullptr : found->second;
}

std::vector<size_t> dotted_numbers(std::string_view text) {
  std::vector<size_t> numbers;
  for (const std::string& word : split(text, '.')) {
    numbers.push_back(whole_number<size_t>(word));
  }
  return numbers;
}

EventRef event_at(ViewedReport& report, std::string_view address) {
  const std::vector<size_t> numbers = dotted_numbers(address);
  if (numbers.size() == 3) {
    const EventRef event{report.track(numbers[0]), numbers[1], numbers[2]};
    const std::vector<Lane>& lanes = event.track.track->lanes;
    if (event.lane < lanes.size() && event.index < lanes[event.lane].size()) {
      return event;
    }
  }
  fail<UsageError>("this report has no event at {}. The link may be to another recording.",
                   address);
}

Json to_json(const Table& table) {
  const auto column_json = [](const Column& column) -> Json {
    return Json().set("name", column.name).set("unit", column.unit);
  };
  return Json()
      .set("name", table.name)
      .set("title", table.title)
      .set("columns", json_list(table.columns, column_json))
      .set("rows",
           json_list(table.rows, [](const Row& row) { return json_list(row, exact_json); }));
}

}  // namespace warpglass
