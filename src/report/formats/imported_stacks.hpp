// The call stacks of an imported file, as a tree. Only those that some event uses are stored.
#pragma once

#include <map>
#include <tuple>

#include "report/store/writer.hpp"

namespace warpglass {

struct ImportedFrame {
  std::string function;
  std::string module;
  std::string file;
  int64_t line = 0;

  auto operator<=>(const ImportedFrame&) const = default;
};

class ImportedStacks {
 public:
  using Node = uint32_t;  // A frame with its callers; 0 is the empty stack.

  explicit ImportedStacks(ReportWriter& report) : report_(report) {}

  // Numbered from 1.
  uint32_t frame(const ImportedFrame& frame);
  Node call(Node caller, uint32_t frame);

  // The stack's id in the report, or 0 for the empty stack.
  Id stored(Node node);

 private:
  struct Link {
    Node caller = 0;
    uint32_t frame = 0;
    Id stack_id = 0;
  };

  ReportWriter& report_;
  std::map<ImportedFrame, uint32_t> frames_;
  std::map<std::pair<Node, uint32_t>, Node> nodes_;
  std::vector<Link> links_{1};
  Id last_stack_id_ = 0;
};

}  // namespace warpglass
