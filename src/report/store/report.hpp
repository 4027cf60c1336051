// Reading a report.
//
// Reports come from strangers, so nothing in the file is ever run: it is attached read-only, its
// own views and macros are ignored, and our views are laid over its tables. Queries then cannot
// touch any other file or change a setting. They see the public views, and `stored.*` beneath them.
#pragma once

#include "report/store/database.hpp"

namespace warpglass {

class Report : public Database {
 public:
  // Fails with a message for the user where `path` is no report that this version can read.
  explicit Report(const Path& path);

  const Path& path() const { return path_; }

 private:
  void attach();
  void adopt_tables();

  Path path_;
  ScratchFolder spill_;
};

// Whether the file begins as a report does.
bool looks_like_report(const Path& path);

}  // namespace warpglass
