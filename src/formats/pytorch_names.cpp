#include "formats/pytorch_names.hpp"

#include <charconv>

#include "base/error.hpp"

namespace warpglass {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct Direction {
  std::string_view kind;
  std::string_view cuda;
  std::string_view rocm;
};

// A name takes the first that it holds.
constexpr Direction kDirections[] = {
    {"Unified Host-to-Device", "Unified HtoD"},
    {"Unified Device-to-Host", "Unified DtoH"},
    {"Unified Device-to-Device", "Unified DtoD"},
    {"Host-to-Device", "HtoD", "HostToDevice"},
    {"Device-to-Host", "DtoH", "DeviceToHost"},
    {"Device-to-Device", "DtoD", "DeviceToDevice"},
    {"Host-to-Host", "HtoH", "HostToHost"},
    {"Peer-to-Peer", "PtoP"},
    {"Host-to-Array", "HtoA"},
    {"Array-to-Host", "AtoH"},
    {"Array-to-Array", "AtoA"},
    {"Array-to-Device", "AtoD"},
    {"Device-to-Array", "DtoA"},
};

}  // namespace

MemoryOp describe_memory_op(std::string_view name, bool is_memset) {
  MemoryOp memory{is_memset || name.starts_with("Fill") ? "memset" : "Unknown"};
  for (const Direction& direction : kDirections) {
    if (memory.kind == "Unknown" &&
        (name.find(direction.cuda) != kNone ||
         (!direction.rocm.empty() && name.find(direction.rocm) != kNone))) {
      memory.kind = direction.kind;
    }
  }
  if (const size_t open = name.find('('); open != kNone && name.ends_with(')')) {
    const std::string_view sides = name.substr(open + 1, name.size() - open - 2);
    const size_t arrow = sides.find(" -> ");
    memory.source_memory = arrow == kNone ? "" : sides.substr(0, arrow);
    memory.target_memory = arrow == kNone ? sides : sides.substr(arrow + 4);
  }
  return memory;
}

std::string direction_letters_sql(std::string_view column) {
  std::string sql = text("CASE {}", column);
  for (const Direction& direction : kDirections) {
    sql += text(" WHEN '{}' THEN '{}'", direction.kind, direction.cuda);
  }
  return sql + " ELSE 'Unknown' END";
}

ImportedFrame python_frame(std::string_view name) {
  const size_t close = name.find("): ");
  const size_t open = close == kNone ? kNone : name.rfind('(', close);
  int64_t line = 0;
  if (open == kNone || std::from_chars(&name[open + 1], &name[close], line).ptr != &name[close]) {
    return {std::string(name), "python"};
  }
  return {std::string(name.substr(close + 3)), "python", std::string(name.substr(0, open)), line};
}

int64_t element_bytes(std::string_view type) {
  constexpr std::pair<std::string_view, int64_t> kSizes[] = {
      {"Byte", 1},     {"Char", 1},   {"Bool", 1},   {"Short", 2},        {"Half", 2},
      {"BFloat16", 2}, {"UInt16", 2}, {"Int", 4},    {"UInt32", 4},       {"Float", 4},
      {"Long", 8},     {"UInt64", 8}, {"Double", 8}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
  for (const auto& [name, bytes] : kSizes) {
    if (name == type) {
      return bytes;
    }
  }
  return type.starts_with("Float8") ? 1 : 0;
}

}  // namespace warpglass
