// The ranges open on one thread. Told of starts and ends in time order, it writes the ranges with
// their nesting, and knows the scope that a call made now is in (see schema/20_host.tables.sql).
#pragma once

#include "report/store/timeline_writer.hpp"

namespace warpglass {

class ThreadRanges {
 public:
  ThreadRanges(ReportWriter& report, Id thread_id);

  // A push/pop range's parent is the newest open one with the same `stack`, which is any number
  // that stands for its domain. A start/end range is on no stack.
  Id open(int64_t start_ns, Id label_id, std::optional<int64_t> stack, std::string payload = {});

  // With no `end_ns`, the range never finished.
  void close(Id range_id, std::optional<int64_t> end_ns, Id end_thread_id = 0);
  // Forgets a range that is open.
  void discard(Id range_id);
  void close_all(std::optional<int64_t> end_ns);

  // The newest open range on `stack` and how many lie beneath it; id 0 if there is none.
  struct Top {
    Id id = 0;
    int depth = -1;
  };
  Top top(int64_t stack) const;

  Id scope_id();

 private:
  struct Open {
    Id id;
    int64_t start_ns;
    Id label_id;
    std::optional<int64_t> stack;
    Top parent;
    Id outer_scope_id;
    Id scope_id;
    std::string payload;
  };

  TableWriter& ranges_;
  TableWriter& links_;
  Id& last_id_;
  Id thread_id_;
  std::vector<Open> open_;
  size_t linked_ = 0;  // How many of open_ have a scope_id that is still right.
};

}  // namespace warpglass
