#include "tape.hpp"

#include <fstream>
#include <sstream>

std::vector<TapeLine> read_tape(const std::string& path) {
  std::vector<TapeLine> tape;
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    std::istringstream words(text);
    TapeLine& line = tape.emplace_back();
    words >> line.kind >> line.tid >> line.ns;
    line.numbers.resize(line.kind == "call"     ? 8
                        : line.kind == "graph"  ? 4
                        : line.kind == "stream" ? 3
                                                : 0);
    for (uint64_t& number : line.numbers) {
      words >> number;
    }
    std::string hex;
    if (line.kind == "record") {
      words >> hex;
    }
    for (size_t at = 0; at < hex.size(); at += 2) {
      line.bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    }
    std::getline(words >> std::ws, line.name);
  }
  return tape;
}
