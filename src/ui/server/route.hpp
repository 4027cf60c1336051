// The HTTP API, apart from HTTP. Each file of routes/ declares its own:
//
//   const Route kTracks("tracks", tracks);   // GET /api/tracks
//
// The HTML export stores the replies of the same routes.
#pragma once

#include "ui/server/catalog.hpp"
#include "ui/text/json.hpp"

namespace warpglass {

// A parameter that is malformed, or missing and without a default, throws UsageError.
class Request {
 public:
  using Arguments = std::map<std::string, std::string, std::less<>>;

  Request(ReportCatalog& catalog, Arguments arguments, std::function<bool()> is_abandoned = {})
      : catalog_(catalog),
        arguments_(std::move(arguments)),
        is_abandoned_(std::move(is_abandoned)) {}

  // Whether whoever asked has stopped waiting.
  bool is_abandoned() const { return is_abandoned_ && is_abandoned_(); }

  bool has(std::string_view name) const { return !word(name).empty(); }
  std::string word(std::string_view name) const;
  // Held to the range of times that the timeline has.
  int64_t integer(std::string_view name, std::optional<int64_t> if_missing = {}) const;

  ReportCatalog& catalog() const { return catalog_; }
  ViewedReport& report(std::string_view parameter = "report");

 private:
  ReportCatalog& catalog_;
  Arguments arguments_;
  std::function<bool()> is_abandoned_;
  std::vector<std::shared_ptr<ViewedReport>> held_;
};

struct Route {
  // Returns JSON.
  using Answer = std::string (*)(Request&);

  Route(std::string_view name, Answer answer);
};

// Null where there is no such route.
Route::Answer find_route(std::string_view name);

// "3.0.17" gives 3, 0 and 17.
std::vector<size_t> dotted_numbers(std::string_view text);

// The event at "track.lane.index". Throws UsageError where there is none.
EventRef event_at(ViewedReport& report, std::string_view address);

// {name, title, columns: [{name, unit}], rows: [[value]]}
Json to_json(const Table& table);

}  // namespace warpglass
