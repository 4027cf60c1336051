#include "ingest/host_stacks.hpp"

namespace warpglass {

HostStacks::HostStacks(ReportWriter& report)
    : report_(report),
      last_id_(
          as_integer(report.database().scalar("SELECT max(stack_id) FROM stored.stack_frames"))) {}

void HostStacks::define(const Record& record) {
  if (record.type() == FrameRecord::kType) {
    const auto frame = record.as<FrameRecord>();
    frames_[frame.id] = {frame, std::string(record.tail<FrameRecord>())};
  } else if (record.type() == SourceLineRecord::kType) {
    std::string_view fields = record.tail<SourceLineRecord>();
    const std::string file(take_field(fields));
    source_lines_[{file, record.as<SourceLineRecord>().line}] = fields;
  } else {
    stacks_[record.as<StackRecord>().key].frames = record.tail<StackRecord>();
  }
}

Id HostStacks::id_of(StackKey key) {
  if (key == 0) {
    return 0;
  }
  Stack& stack = stacks_[key];
  if (stack.id == 0) {
    stack.id = ++last_id_;
    used_.push_back(&stack);
  }
  return stack.id;
}

Id HostStacks::write_frame(Frame& frame) {
  std::string_view fields = frame.fields;
  const std::string_view function = take_field(fields);
  const std::string_view path = take_field(fields);
  const std::string_view module =
      frame.record.is_python != 0 ? "python" : path.substr(path.rfind('/') + 1);
  frame.id = ++report_.last_id("frames");
  report_.table("frames", "id, function, module, file, line, module_path")
      .add({frame.id, function, or_null(module), or_null(fields), or_null(frame.record.line),
            or_null(path)});
  write_source_around(std::string(fields), frame.record.line);
  return frame.id;
}

void HostStacks::write_source_around(const std::string& file, int64_t line) {
  const auto first = source_lines_.lower_bound({file, line - SourceLineRecord::kContext});
  const auto last = source_lines_.upper_bound({file, line + SourceLineRecord::kContext});
  for (auto at = first; at != last; ++at) {
    report_.table("host_sources", "file, line, text").add({file, at->first.second, at->second});
  }
  source_lines_.erase(first, last);
}

int64_t HostStacks::finish() {
  TableWriter& rows = report_.table("stack_frames", "stack_id, depth, frame_id");
  const std::string only_unknown(sizeof(uint32_t), '\0');
  frames_[0].fields = "[unknown]";
  int64_t unnamed = 0;
  for (const Stack* stack : used_) {
    unnamed += stack->frames ? 0 : 1;
    std::string_view ids = stack->frames && !stack->frames->empty() ? *stack->frames : only_unknown;
    int depth = 0;
    for (uint32_t id = 0; take_item(ids, id);) {
      Frame& frame = frames_[id];
      rows.add({stack->id, depth++, frame.id != 0 ? frame.id : write_frame(frame)});
    }
  }
  return unnamed;
}

}  // namespace warpglass
