// The result model. Analysis returns these, and every front end (text, CSV, JSON, the viewer)
// shows them without computing anything.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace warpglass {

// std::monostate is "unknown" and SQL's NULL.
using Value = std::variant<std::monostate, int64_t, double, std::string>;

// These give zero or "" for an unknown value, and convert between integers and reals.
int64_t as_integer(const Value& value);
double as_real(const Value& value);
std::string as_text(const Value& value);
inline bool is_known(const Value& value) { return value.index() != 0; }

struct Column {
  std::string name;
  std::string unit;  // "ns", "%", "byte", "MB"..., or empty.
};

using Row = std::vector<Value>;

struct Table {
  std::string name;   // Stable, for scripts.
  std::string title;  // For people.
  std::vector<Column> columns;
  std::vector<Row> rows;
};

struct Evidence {
  std::string name;
  Value value;
  std::string unit;
};

struct SourceLocation {
  std::string file;
  int64_t line = 0;
};

struct Finding {
  std::string rule;     // Such as "needless-sync".
  std::string subject;  // For a kernel rule, the kernel's full name.
  std::string title;
  std::string detail;  // The evidence as a sentence.
  std::string advice;
  std::vector<Evidence> evidence;
  std::optional<int64_t> saving_ns;
  std::optional<SourceLocation> location;
};

}  // namespace warpglass
