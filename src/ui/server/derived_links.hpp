// From the rows that analysis adds to the recorded events that they are about.
#pragma once

#include "ui/server/viewed_report.hpp"

namespace warpglass {

struct DerivedLink {
  EventRef recorded;
  std::string_view relation;
};

// The GPU work that an idle gap ends with, or the event behind a piece of the critical path. Empty
// for any other event.
std::optional<DerivedLink> derived_link(ViewedReport& viewed, const EventRef& derived);

}  // namespace warpglass
