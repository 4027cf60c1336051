// The operators that other tools' files describe in text. Each function gives a number for
// ImportedRange::operator_kind, which is the same for the same text, and 0 for what is no operator.
#pragma once

#include "report/formats/by_text.hpp"
#include "report/formats/imported_timeline.hpp"
#include "report/operators/xla_names.hpp"

namespace warpglass {

// Lists with an item for each argument, as PyTorch's profiler prints them. Any may be empty.
struct PrintedInputs {
  std::string_view shapes;   // [[8, 2], []]
  std::string_view types;    // ["float", "Scalar"]
  std::string_view strides;  // [[2, 1], []]
  std::string_view values;   // ["", "1"]
};

std::vector<OperatorInput> parse_inputs(const PrintedInputs& printed);

class OperatorTextReader {
 public:
  explicit OperatorTextReader(ImportedTimeline& timeline) : timeline_(timeline) {}

  uint32_t pytorch_operator(std::string_view name, const PrintedInputs& inputs);
  // An annotation counts only where it marks a phase, as "Optimizer.step#SGD.step" does.
  uint32_t pytorch_annotation(std::string_view name);
  uint32_t xla_instruction(std::string_view path, std::string_view hlo_op);
  // One of XLA's, or of emit_nvtx: "aten::mm, seq = 3, op_id = 9, sizes = [[2, 3], [3, 4]]".
  uint32_t nvtx_range(std::string_view domain, std::string_view name);

 private:
  uint32_t add(const OperatorStart& kind);
  uint32_t add_xla(const XlaOperator& found);
  std::string_view key_of(std::initializer_list<std::string_view> texts);

  ImportedTimeline& timeline_;
  ByText<uint32_t> operators_, annotations_, instructions_, thunks_;
  ByText<bool> has_work_;
  std::string key_;
};

}  // namespace warpglass
