#include "report/ingest/host_stacks.hpp"

namespace warpglass {

HostStacks::HostStacks(ReportWriter& report)
    : report_(report),
      last_id_(
          as_integer(report.database().scalar("SELECT max(stack_id) FROM stored.stack_frames"))),
      rows_(report.table("stack_frames", "stack_id, depth, frame_id")) {
  frames_[0].fields = "[unknown]";
}

void HostStacks::define(const Record& record) {
  if (record.type() == FrameRecord::kType) {
    const auto frame = record.as<FrameRecord>();
    frames_[frame.id] = {frame, std::string(record.tail<FrameRecord>())};
  } else if (record.type() == SourceLineRecord::kType) {
    std::string_view fields = record.tail<SourceLineRecord>();
    const std::string file(take_field(fields));
    source_lines_[{file, record.as<SourceLineRecord>().line}] = fields;
  } else if (Stack& stack = stacks_[record.as<StackRecord>().key]; !stack.is_named) {
    stack.is_named = true;
    stack.frames = record.tail<StackRecord>();
    if (stack.id != 0) {
      write_stack(stack);
    }
  }
}

Id HostStacks::id_of(StackKey key) {
  if (key == 0) {
    return 0;
  }
  Stack& stack = stacks_[key];
  if (stack.id == 0) {
    stack.id = ++last_id_;
    if (stack.is_named) {
      write_stack(stack);
    }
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

void HostStacks::write_stack(Stack& stack) {
  std::string frames = std::exchange(stack.frames, {});
  frames.resize(std::max(frames.size(), sizeof(uint32_t)));  // With none, it has frame 0.
  std::string_view ids = frames;
  int depth = 0;
  for (uint32_t id = 0; take_item(ids, id);) {
    Frame& frame = frames_[id];
    rows_.add({stack.id, depth++, frame.id != 0 ? frame.id : write_frame(frame)});
  }
}

int64_t HostStacks::finish() {
  int64_t unnamed = 0;
  for (auto& [key, stack] : stacks_) {
    if (!stack.is_named) {
      write_stack(stack);
      ++unnamed;
    }
  }
  return unnamed;
}

}  // namespace warpglass
