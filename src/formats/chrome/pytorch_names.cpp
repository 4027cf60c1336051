#include "formats/chrome/pytorch_names.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/words.hpp"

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
  // Collectives name types as Python does, and operators as C++ does.
  constexpr std::pair<std::string_view, int64_t> kSizes[] = {
      {",Byte,Char,Bool,bool,unsigned char,signed char,", 1},
      {",Short,Half,BFloat16,UInt16,short int,", 2},
      {",Int,UInt32,Float,int,float,", 4},
      {",Long,UInt64,Double,ComplexFloat,long,long int,double,", 8},
      {",ComplexDouble,", 16}};
  type.remove_prefix(type.starts_with("c10::") ? 5 : 0);
  for (const auto& [names, bytes] : kSizes) {
    if (names.find(text(",{},", type)) != kNone) {
      return bytes;
    }
  }
  return type.starts_with("Float8") ? 1 : 0;
}

int64_t first_tensor_bytes(std::string_view shapes, std::string_view types) {
  const size_t quote = types.find('"');
  int64_t bytes =
      quote == kNone
          ? 0
          : element_bytes(types.substr(quote + 1, types.find('"', quote + 1) - quote - 1));
  for (const std::string& size : split(shapes.substr(0, shapes.find(']')), ',')) {
    const size_t digits = size.find_first_of("0123456789");
    if (digits != kNone &&
        __builtin_mul_overflow(bytes, std::strtoll(&size[digits], nullptr, 10), &bytes)) {
      return 0;
    }
  }
  return bytes;
}

}  // namespace warpglass
