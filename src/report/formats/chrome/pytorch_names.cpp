#include "report/formats/chrome/pytorch_names.hpp"

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "nvidia/memory_kinds.hpp"

namespace warpglass {
namespace {

constexpr size_t kNone = std::string_view::npos;

// ROCm spells "Host-to-Device" as "HostToDevice".
bool names_copy(std::string_view name, const CopyKind& kind) {
  const size_t to = kind.name.find("-to-");
  return name.find(kind.letters) != kNone ||
         (to != kNone && name.find("To") != kNone &&
          name.find(text("{}To{}", kind.name.substr(0, to), kind.name.substr(to + 4))) != kNone);
}

}  // namespace

MemoryOp describe_memory_op(std::string_view name, bool is_memset) {
  MemoryOp memory{is_memset || name.starts_with("Fill") ? "memset" : "Unknown"};
  // From the last, since "Unified HtoD" holds "HtoD".
  for (size_t index = kCopyKinds.size() - 1; index > 0 && memory.kind == "Unknown"; --index) {
    memory.kind = names_copy(name, kCopyKinds[index]) ? kCopyKinds[index].name : memory.kind;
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
  for (const CopyKind& kind : kCopyKinds) {
    sql += text(" WHEN '{}' THEN '{}'", kind.name, kind.letters);
  }
  return sql + " ELSE 'Unknown' END";
}

ImportedFrame python_frame(std::string_view name) {
  const size_t close = name.find("): ");
  const size_t open = close == kNone ? kNone : name.rfind('(', close);
  const auto line =
      open == kNone ? std::nullopt : parse_number<int64_t>(name.substr(open + 1, close - open - 1));
  if (!line) {
    return {std::string(name), "python"};
  }
  return {std::string(name.substr(close + 3)), "python", std::string(name.substr(0, open)), *line};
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
  std::string_view shape = shapes.substr(0, shapes.find(']'));
  while (const std::optional<int64_t> size = take_digits(shape)) {
    if (__builtin_mul_overflow(bytes, *size, &bytes)) {
      return 0;
    }
  }
  return bytes;
}

}  // namespace warpglass
