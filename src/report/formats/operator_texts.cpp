#include "report/formats/operator_texts.hpp"

#include "base/numbers.hpp"
#include "report/operators/dtypes.hpp"
#include "report/operators/work.hpp"

namespace warpglass {
namespace {

constexpr size_t kNone = std::string_view::npos;

using Items = std::vector<std::string_view>;

std::string_view unquoted(std::string_view item) {
  constexpr std::string_view kAround = " \t\r\n\"";
  item.remove_prefix(std::min(item.find_first_not_of(kAround), item.size()));
  return item.substr(0, item.find_last_not_of(kAround) + 1);
}

// Those of the list that `text` begins with, without their quotes. None if it is no whole list.
Items items_of(std::string_view text) {
  Items items;
  int depth = 0;
  bool is_quoted = false;
  for (size_t at = 0, first = 1; at < text.size() && text.front() == '['; ++at) {
    is_quoted = is_quoted != (text[at] == '"');
    if (is_quoted) {
      continue;
    }
    depth += (text[at] == '[' ? 1 : 0) - (text[at] == ']' ? 1 : 0);
    if (depth == 0 || (depth == 1 && text[at] == ',')) {
      items.push_back(unquoted(text.substr(first, at - first)));
      first = at + 1;
    }
    if (depth == 0) {
      return items.size() == 1 && items.front().empty() ? Items() : items;
    }
  }
  return {};
}

std::string_view item_at(const Items& items, size_t index) {
  return index < items.size() ? items[index] : "";
}

// -1 stands for what is no integer, such as a symbolic size.
std::vector<int64_t> integers_of(std::string_view list) {
  std::vector<int64_t> integers;
  for (std::string_view item : items_of(list)) {
    item.remove_suffix(item.ends_with(".0") ? 2 : 0);
    integers.push_back(parse_number<int64_t>(item).value_or(-1));
  }
  return integers;
}

std::vector<double> numbers_of(std::string_view value) {
  std::vector<double> numbers;
  for (const std::string_view item : value.starts_with('[') ? items_of(value) : Items{value}) {
    const std::optional<double> number =
        item == "True" || item == "False" ? (item == "True" ? 1 : 0) : parse_number<double>(item);
    if (!number) {
      return {};
    }
    numbers.push_back(*number);
  }
  return numbers;
}

OperatorInput tensor_of(std::string_view shape, std::string_view strides, const Dtype* dtype) {
  return {OperatorInput::Kind::kTensor, std::string(dtype != nullptr ? dtype->name : ""),
          integers_of(shape), integers_of(strides)};
}

OperatorInput input_of(const PrintedInputs& printed) {
  const Items sizes = items_of(printed.shapes);
  if (item_at(sizes, 0).starts_with('[')) {
    // The profiler does not say what type a list's tensors have.
    OperatorInput list{OperatorInput::Kind::kTensors};
    const Items strides = items_of(printed.strides);
    for (size_t index = 0; index < sizes.size(); ++index) {
      list.tensors.push_back(tensor_of(sizes[index], item_at(strides, index), nullptr));
    }
    return list;
  }
  // Until 2022, "Int" and "Bool" stood for plain numbers. A tensor's type is spelt as in C++.
  const Dtype* dtype = find_dtype(printed.types);
  if (!sizes.empty() || (dtype != nullptr && printed.types != dtype->scalar_type)) {
    return tensor_of(printed.shapes, printed.strides, dtype);
  }
  std::vector<double> numbers = numbers_of(printed.values);
  return {.kind = numbers.empty() ? OperatorInput::Kind::kOther : OperatorInput::Kind::kNumbers,
          .numbers = std::move(numbers)};
}

std::string_view without_end_digits(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

// From Inductor's "triton_poi_fused_add_relu_3". Empty for any other name.
std::string_view fused_operators(std::string_view name) {
  constexpr std::string_view kFused = "_fused_";
  if (!name.starts_with("triton_")) {
    return "";
  }
  const size_t at = name.find(kFused);
  const std::string_view rest =
      at == kNone ? "" : without_end_digits(name.substr(at + kFused.size()));
  return rest.size() > 1 && rest.ends_with('_') ? rest.substr(0, rest.size() - 1) : name;
}

// Before PyTorch 1.10 the engine put no range of its own around these.
bool is_autograd_node(std::string_view name) {
  return without_end_digits(name).ends_with("Backward") || name.starts_with("torch::autograd::");
}

}  // namespace

std::vector<OperatorInput> parse_inputs(const PrintedInputs& printed) {
  const Items types = items_of(printed.types);
  const Items strides = items_of(printed.strides);
  const Items values = items_of(printed.values);
  std::vector<OperatorInput> inputs;
  for (const std::string_view shape : items_of(printed.shapes)) {
    const size_t index = inputs.size();
    inputs.push_back(
        input_of({shape, item_at(types, index), item_at(strides, index), item_at(values, index)}));
  }
  return inputs;
}

uint32_t OperatorTextReader::pytorch_operator(std::string_view name, const PrintedInputs& inputs) {
  const bool has_work = has_work_.find(name, [&] {
    return !fused_operators(name).empty() || work_of({std::string(name)}).has_value();
  });
  // Only work depends on these, and views are called with countless different ones.
  const PrintedInputs used = has_work ? inputs : PrintedInputs{inputs.shapes, inputs.types};
  return operators_.find(key_of({name, used.shapes, used.types, used.strides, used.values}), [&] {
    const StoredSignature signature = timeline_.operator_writer.add_signature(
        {std::string(name), parse_inputs(used), std::string(fused_operators(name))});
    return add({.signature = signature, .phase = is_autograd_node(name) ? "backward" : ""});
  });
}

uint32_t OperatorTextReader::pytorch_annotation(std::string_view name) {
  return annotations_.find(name, [&] {
    const StoredSignature signature = timeline_.operator_writer.add_signature({std::string(name)});
    return signature.phase.empty() ? 0 : add({signature});
  });
}

uint32_t OperatorTextReader::xla_instruction(std::string_view path, std::string_view hlo_op) {
  return instructions_.find(key_of({path, hlo_op}), [&] {
    return hlo_op.empty() ? 0 : add_xla(xla_operator(path, hlo_op));
  });
}

uint32_t OperatorTextReader::nvtx_range(std::string_view domain, std::string_view name) {
  if (domain == kXlaDomain) {
    return thunks_.find(name, [&] {
      const std::optional<XlaOperator> found = xla_operator_of_range(name);
      return found ? add_xla(*found) : 0;
    });
  }
  constexpr std::string_view kSizes = ", sizes = ";
  const size_t sequence_at = name.find(", seq = ");
  const size_t sizes_at = name.find(kSizes);
  const size_t end = std::min({sequence_at, sizes_at, name.find(", op_id = ")});
  if (end == kNone && !name.starts_with("aten::") && !name.starts_with("autograd::engine::")) {
    return 0;
  }
  const std::string_view plain = name.substr(0, end);
  if (plain.find("::") == kNone && sequence_at == kNone && fused_operators(plain).empty()) {
    return pytorch_annotation(plain);
  }
  const std::string_view sizes = sizes_at == kNone ? "" : name.substr(sizes_at + kSizes.size());
  return pytorch_operator(plain, {sizes.substr(0, sizes.find(", input_op_ids"))});
}

uint32_t OperatorTextReader::add(const OperatorStart& kind) {
  timeline_.operator_kinds.push_back(kind);
  return timeline_.operator_kinds.size() - 1;
}

uint32_t OperatorTextReader::add_xla(const XlaOperator& found) {
  OperatorWriter& writer = timeline_.operator_writer;
  return add({writer.add_signature(found.signature), writer.origin(found.origin), found.phase});
}

std::string_view OperatorTextReader::key_of(std::initializer_list<std::string_view> texts) {
  key_.clear();
  for (const std::string_view text : texts) {
    key_.append(text).push_back('\0');
  }
  return key_;
}

}  // namespace warpglass
