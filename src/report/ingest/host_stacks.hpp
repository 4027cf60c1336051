// The stacks of a journal. A record can use one before the recorder has named it, so ids are given
// out at once. A stack's rows are written when it has been both used and named.
#pragma once

#include <unordered_map>

#include "journal/host_records.hpp"
#include "report/store/writer.hpp"

namespace warpglass {

class HostStacks {
 public:
  explicit HostStacks(ReportWriter& report);

  // A FrameRecord, a StackRecord or a SourceLineRecord.
  void define(const Record& record);

  Id id_of(StackKey key);

  // Returns how many stacks were used and never named.
  int64_t finish();

 private:
  struct Frame {
    FrameRecord record{};
    std::string fields;
    Id id = 0;
  };
  struct Stack {
    std::string frames;
    Id id = 0;
    bool is_named = false;
  };

  void write_stack(Stack& stack);
  Id write_frame(Frame& frame);
  void write_source_around(const std::string& file, int64_t line);

  ReportWriter& report_;
  Id last_id_;
  TableWriter& rows_;
  std::unordered_map<uint32_t, Frame> frames_;
  std::unordered_map<StackKey, Stack> stacks_;

  std::map<std::pair<std::string, int64_t>, std::string> source_lines_;
};

}  // namespace warpglass
