// NVTX's structured payloads, in which NCCL gives each call's size and communicator.
#pragma once

#include <map>

#include "report/formats/nsys/sqlite_file.hpp"

namespace warpglass::nsys {

class BinaryPayloads {
 public:
  // Reads the file's schemas.
  explicit BinaryPayloads(const SqliteFile& file);

  bool is_empty() const { return schemas_.empty(); }

  // The plain numbers of NVTX_EVENTS.binaryData as a JSON object. Empty where it has none.
  std::string decode(int64_t domain, std::string_view data) const;

 private:
  struct Field {
    std::string name;
    int64_t type = 0;
    int64_t offset = 0;

    bool operator==(const Field&) const = default;
  };

  // By domain and id, and then by index.
  std::map<std::pair<int64_t, int64_t>, std::map<int64_t, Field>> schemas_;
};

}  // namespace warpglass::nsys
