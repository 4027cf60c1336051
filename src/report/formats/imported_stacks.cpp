#include "report/formats/imported_stacks.hpp"

namespace warpglass {

constexpr int kMostFrames = 512;

uint32_t ImportedStacks::frame(const ImportedFrame& frame) {
  const auto [entry, is_new] = frames_.try_emplace(frame, frames_.size() + 1);
  if (is_new) {
    const std::string module = Path(frame.module).filename();
    report_.table("frames", "id, function, module, module_path, file, line")
        .add({entry->second, frame.function, or_null(module),
              module == frame.module ? Cell() : Cell(frame.module), or_null(frame.file),
              or_null(frame.line)});
  }
  return entry->second;
}

ImportedStacks::Node ImportedStacks::call(Node caller, uint32_t frame) {
  const auto [entry, is_new] = nodes_.try_emplace({caller, frame}, links_.size());
  if (is_new) {
    links_.push_back({caller, frame});
  }
  return entry->second;
}

Id ImportedStacks::stored(Node node) {
  Id& id = links_[node].stack_id;
  if (id == 0 && node != 0) {
    id = ++last_stack_id_;
    TableWriter& rows = report_.table("stack_frames", "stack_id, depth, frame_id");
    for (int depth = 0; node != 0 && depth < kMostFrames; node = links_[node].caller) {
      rows.add({id, depth++, links_[node].frame});
    }
  }
  return id;
}

}  // namespace warpglass
