#include "report/formats/nsys/binary_payloads.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.hpp"

namespace warpglass::nsys {
namespace {

constexpr int64_t kStaticSchema = 1;
constexpr int64_t kMostFields = 64;

// Before an event's payload.
struct Header {
  int64_t domain;
  int64_t schema;
  uint64_t size;
  uint64_t size_with_header;
};

// Empty where the bytes are too few.
template <class T>
std::string number_text(std::string_view bytes) {
  T value{};
  if (bytes.size() < sizeof value) {
    return "";
  }
  std::memcpy(&value, bytes.begin(), sizeof value);
  return std::isfinite(value) ? text("{}", +value) : "";
}

// The types are NVTX_PAYLOAD_ENTRY_TYPE_..., on a 64-bit machine. Empty for any other.
std::string value_text(int64_t type, std::string_view bytes) {
  static const std::pair<std::vector<int64_t>, std::string (*)(std::string_view)> kReaders[] = {
      {{1, 11}, number_text<int8_t>},     {{2, 12}, number_text<uint8_t>},
      {{3, 13}, number_text<int16_t>},    {{4, 14}, number_text<uint16_t>},
      {{5, 15}, number_text<int32_t>},    {{6, 16}, number_text<uint32_t>},
      {{7, 9, 17}, number_text<int64_t>}, {{8, 10, 18, 22, 23}, number_text<uint64_t>},
      {{19, 43}, number_text<float>},     {{20, 44}, number_text<double>}};
  for (const auto& [types, read] : kReaders) {
    if (std::ranges::count(types, type) > 0) {
      return read(bytes);
    }
  }
  return "";
}

}  // namespace

BinaryPayloads::BinaryPayloads(const SqliteFile& file) {
  file.read("NVTX_PAYLOAD_SCHEMAS", "domainId schemaId type?", [&](const SqliteRow& row) {
    if (row.maybe(2) == kStaticSchema) {
      schemas_[{row.maybe(0).value_or(0), row.maybe(1).value_or(0)}];
    }
  });
  const auto add_field = [&](const SqliteRow& row) {
    const auto schema = schemas_.find({row.integer(0), row.integer(1)});
    const int64_t index = row.integer(2);
    // Flags mark arrays and pointers. An offset of 0 is written as null.
    if (schema == schemas_.end() || index < 0 || index >= kMostFields || row.maybe(3) > 0 ||
        (index > 0 && !row.maybe(6))) {
      return;
    }
    Field field{text("{:.60}", row.text(5)), row.maybe(4).value_or(0), row.maybe(6).value_or(0)};
    std::ranges::replace_if(
        field.name,
        [](unsigned char letter) { return letter < ' ' || letter == '"' || letter == '\\'; }, ' ');
    // Each process numbers its own schemas, and the file does not say whose a row is.
    if (Field& known = schema->second.try_emplace(index, field).first->second; known != field) {
      known = {};
    }
  };
  file.read("NVTX_PAYLOAD_SCHEMA_ENTRIES", "domainId schemaId idx flags? type? name? offset?",
            add_field);
}

std::string BinaryPayloads::decode(int64_t domain, std::string_view data) const {
  Header header{};
  if (data.size() < sizeof header) {
    return "";
  }
  std::memcpy(&header, data.begin(), sizeof header);
  const std::string_view payload = data.substr(sizeof header, header.size);
  const auto schema = schemas_.find({domain, header.schema});
  if (schema == schemas_.end()) {
    return "";
  }
  std::string object;
  for (const auto& [index, field] : schema->second) {
    const std::string value =
        value_text(field.type, payload.substr(std::min<size_t>(field.offset, payload.size())));
    object +=
        value.empty() ? "" : text("{}\"{}\":{}", object.empty() ? '{' : ',', field.name, value);
  }
  return object.empty() ? object : object + '}';
}

}  // namespace warpglass::nsys
