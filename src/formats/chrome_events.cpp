// The array of events is cut into blocks, which other threads parse as arrays of their own. Finding
// a true boundary between events means reading every byte, so a cut is a guess: a "},{" near the
// block's end. A block that starts at a true boundary parses only if it also ends at one. Where it
// does not, and at the array's end, Brackets finds the true boundary.
#include "formats/chrome_events.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <deque>
#include <future>

#include "base/error.hpp"
#include "formats/input_file.hpp"

namespace warpglass {
namespace {

namespace json = simdjson::ondemand;

constexpr size_t kBlockBytes = 1 << 20;
constexpr size_t kBlocksAhead = 4;
constexpr size_t kMostBytesInOnePiece = 64 << 20;  // Of one event, or of all that is not an event.
constexpr std::string_view kSpace = " \t\r\n";
constexpr size_t kNone = std::string_view::npos;

// Follows the nesting of JSON text, a byte at a time.
struct Brackets {
  int depth = 0;
  bool in_string = false;
  bool escaped = false;

  // Whether the byte is outside all strings.
  bool step(char byte) {
    if (in_string) {
      in_string = escaped || byte != '"';
      escaped = !escaped && byte == '\\';
      return false;
    }
    in_string = byte == '"';
    depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
    return !in_string;
  }
};

// Exact, since a double cannot hold nanoseconds since 1970.
std::optional<int64_t> nanoseconds_of(std::string_view microseconds) {
  constexpr int64_t kMostMicroseconds =
      4'000'000'000'000'000;  // Two of these add without overflow.
  const char* const end = microseconds.end();
  int64_t whole = 0;
  auto [at, error] = std::from_chars(microseconds.begin(), end, whole);
  int64_t tenths = 0;
  if (error == std::errc() && at != end && *at == '.') {
    ++at;
    for (int64_t scale = 1000; at != end && *at >= '0' && *at <= '9'; ++at, scale /= 10) {
      tenths += (*at - '0') * scale;
    }
  }
  if (error == std::errc() && at == end && whole > -kMostMicroseconds &&
      whole < kMostMicroseconds) {
    return whole * 1000 + (microseconds.starts_with('-') ? -1 : 1) * ((tenths + 5) / 10);
  }
  long double real = 0;
  const auto parsed = std::from_chars(microseconds.begin(), end, real);
  if (parsed.ec != std::errc() || parsed.ptr != end || !(std::abs(real) < kMostMicroseconds)) {
    return std::nullopt;
  }
  return std::llround(real * 1000);
}

std::string_view trim_end(std::string_view token) {
  while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') {
    token.remove_suffix(1);
  }
  return token;
}

std::string_view text_of(json::value value) {
  const std::string_view token = trim_end(value.raw_json_token());
  if (token.starts_with('{') || token.starts_with('[')) {
    return trim_end(value.raw_json());
  }
  if (!token.starts_with('"')) {
    if (token.starts_with(',') || token.starts_with('}')) {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    return token == "null" ? "" : token;
  }
  // PyTorch does not escape the backslashes of Windows paths; such text is taken as it stands.
  std::string_view text = token.substr(1, token.size() - 2);
  std::string_view unescaped;
  return text.find('\\') != kNone && value.get_string(true).get(unescaped) == simdjson::SUCCESS
             ? unescaped
             : text;
}

// Some events, as the text between "[" and "]".
struct Block {
  struct Entry {
    ChromeEvent event;
    size_t first_argument = 0;
    const char* at = nullptr;
  };

  std::string text;    // Starts with the byte before the events, which becomes the "[".
  int64_t offset = 0;  // Of `text` in the file.
  json::parser parser;
  std::vector<Entry> entries;
  std::vector<ChromeArgument> arguments;
  std::string problem;  // Empty after a good parse.
  size_t problem_at = 0;

  // Parses up to `end`, which is just after an event.
  void parse(size_t end) {
    entries.clear();
    arguments.clear();
    problem.clear();
    problem_at = 0;
    text.reserve(text.size() + 1 + simdjson::SIMDJSON_PADDING);
    const char first = std::exchange(text[0], '[');
    const char last = std::exchange(text.data()[end], ']');
    try {
      json::document document = parser.iterate(text.data(), end + 1, text.capacity());
      for (json::value element : document.get_array()) {
        problem_at = element.raw_json_token().data() - text.data();
        parse_event(element.get_object());
      }
      problem = document.at_end() ? "" : "text follows the events";
    } catch (const simdjson::simdjson_error& error) {
      problem = error.error() == simdjson::UNESCAPED_CHARS
                    ? "a string holds a control character, or lacks its closing quote"
                    : "this is not valid JSON";
    } catch (const Error& error) {
      problem = error.what();
    }
    text[0] = first;
    text.data()[end] = last;
  }

  void parse_event(json::object object) {
    Entry entry{{}, arguments.size(), text.data() + problem_at};
    ChromeEvent& event = entry.event;
    for (json::field field : object) {
      const std::string_view key = field.escaped_key();
      if (key == "args" && field.value().type() == json::json_type::object) {
        for (json::field argument : field.value().get_object()) {
          const std::string_view name = argument.escaped_key();
          arguments.push_back({name, text_of(argument.value())});
        }
        continue;
      }
      const std::string_view value = text_of(field.value());
      if (key == "ph") {
        event.phase = value.empty() ? '\0' : value[0];
        if (event.phase == 's' || event.phase == 't' || event.phase == 'f') {
          arguments.resize(entry.first_argument);
          return;
        }
      } else if ((key == "ts" || key == "dur") && !value.empty()) {
        auto& ns = key == "ts" ? event.time_ns : event.duration_ns;
        ns = nanoseconds_of(value);
        if (!ns) {
          fail("`{}` is \"{:.40}\", which is no time in microseconds", key, value);
        }
      } else if (key == "name") {
        event.name = value;
      } else if (key == "cat") {
        event.category = value;
      } else if (key == "pid") {
        event.pid = value;
      } else if (key == "tid") {
        event.tid = value;
      } else if (key == "id") {
        event.id = value;
      }
    }
    entries.push_back(entry);
  }
};

void flatten(json::value value, const std::string& path, int depth, ChromeMetadata& metadata) {
  constexpr int kMostDepth = 3;
  const json::json_type type = value.type();
  if (type == json::json_type::object && depth < kMostDepth) {
    for (json::field field : value.get_object()) {
      const std::string key(field.escaped_key());
      flatten(field.value(), depth == 0 ? key : path + '/' + key, depth + 1, metadata);
    }
  } else if (type == json::json_type::array && depth < kMostDepth) {
    int index = 0;
    for (json::value element : value.get_array()) {
      flatten(element, text("{}/{}", path, index++), depth + 1, metadata);
    }
  } else {
    metadata[path] = text_of(value);
  }
}

// The last comma that stands between "}" and "{".
size_t guess_boundary(std::string_view text) {
  for (size_t comma = text.rfind(','); comma != kNone && comma > 0;
       comma = text.rfind(',', comma - 1)) {
    const size_t after = text.find_first_not_of(kSpace, comma + 1);
    if (after != kNone && text[after] == '{' && trim_end(text.substr(0, comma)).ends_with('}')) {
      return comma;
    }
  }
  return kNone;
}

// PyTorch has been seen to write stray bytes into the names of Python functions.
void blank_invalid_text(std::string& text) {
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && (text[end] & 0x80) != 0) {
      ++end;
    }
    if (end < text.size() && !simdjson::validate_utf8(text.data() + at, end - at)) {
      std::fill(text.begin() + at, text.begin() + end, '?');
    }
    at = end + 1;
  }
}

class ChromeReader {
 public:
  ChromeReader(const Path& path, const std::function<void(const ChromeEvent&)>& reader)
      : path_(path), file_(path), reader_(reader) {}

  ChromeMetadata run() {
    read_head();
    while (read_ahead()) {
      std::unique_ptr<Block> block = ahead_.front().get();
      ahead_.pop_front();
      if (ended_) {
        surroundings_ += block->text;
        check_size(surroundings_, block->offset);
      } else if (unread_.empty() && block->problem.empty()) {
        deliver(*block);
      } else {
        read_exactly(*block);
      }
      spare_.push_back(std::move(block));
    }
    // The format lets a bare array stay open, for writers that were interrupted.
    if (!ended_ && !(is_bare_ && unread_.find_first_not_of(", \t\r\n[") == kNone)) {
      refuse(unread_offset_ + std::ssize(unread_),
             "the file ends inside its events, so it was cut short");
    }
    return is_bare_ ? ChromeMetadata() : parse_surroundings();
  }

 private:
  [[noreturn]] void refuse(int64_t offset, std::string_view problem) const {
    fail("{}, line {} (byte {}): {}. Copy or export the trace again.", path_.string(),
         line_at(path_, offset), offset, problem);
  }

  void check_size(const std::string& piece, int64_t offset) const {
    if (piece.size() > kMostBytesInOnePiece) {
      refuse(offset, "no event ends in the 64 MB from here; a quote or bracket may be missing");
    }
  }

  // Leaves in `carried_` the text from the "[" of the events on.
  void read_head() {
    std::string head;
    Brackets brackets;
    for (size_t at = 0;; ++at) {
      if (at == head.size() && at <= kMostBytesInOnePiece) {
        head += file_.read(kBlockBytes);
      }
      if (at == head.size()) {
        fail(
            "{} is JSON, but it has no \"traceEvents\", so it is not a PyTorch trace. Write one "
            "with torch.profiler's export_chrome_trace.",
            path_.string());
      }
      if (!brackets.step(head[at]) || head[at] != '[' || brackets.depth > 2) {
        continue;
      }
      const std::string_view before = trim_end(std::string_view(head).substr(0, at));
      is_bare_ = brackets.depth == 1;
      if (is_bare_ || trim_end(before.substr(0, before.size() - 1)).ends_with("\"traceEvents\"")) {
        surroundings_ =
            head.substr(std::min(at, head.find('{')), at - std::min(at, head.find('{'))) + '[';
        carried_ = head.substr(at);
        carried_offset_ = static_cast<int64_t>(at);
        return;
      }
    }
  }

  // Whether a block is waiting.
  bool read_ahead() {
    while (ahead_.size() < kBlocksAhead && !at_end_of_file_) {
      std::unique_ptr<Block> block =
          spare_.empty() ? std::make_unique<Block>() : std::move(spare_.back());
      spare_.resize(spare_.empty() ? 0 : spare_.size() - 1);
      std::string& text = block->text;
      text.resize(carried_.size() + kBlockBytes);
      std::ranges::copy(carried_, text.begin());
      const size_t count = file_.read(text.data() + carried_.size(), kBlockBytes);
      text.resize(carried_.size() + count);
      at_end_of_file_ = count == 0;
      const size_t cut = at_end_of_file_ ? kNone : guess_boundary(text);
      carried_ = cut == kNone ? "" : text.substr(cut);
      text.resize(std::min(cut, text.size()));
      block->offset = std::exchange(carried_offset_, carried_offset_ + std::ssize(text));
      block->problem = "unread";
      ahead_.push_back(std::async(std::launch::async, [cut, block = std::move(block)]() mutable {
        if (cut != kNone) {
          block->parse(cut);
        }
        return std::move(block);
      }));
    }
    return !ahead_.empty();
  }

  void read_exactly(Block& block) {
    block.offset = unread_.empty() ? block.offset : unread_offset_;
    block.text.insert(0, unread_);
    check_size(block.text, block.offset);
    Brackets brackets;
    size_t events_end = 0;
    size_t at = 1;
    for (; at < block.text.size() && brackets.depth >= 0; ++at) {
      if (brackets.step(block.text[at]) && block.text[at] == '}' && brackets.depth == 0) {
        events_end = at + 1;
      }
    }
    ended_ = brackets.depth < 0;
    if (ended_ && block.text[at - 1] != ']') {
      refuse(block.offset + static_cast<int64_t>(at) - 1, "a \"}\" closes nothing");
    }
    const size_t rest = ended_            ? at - 1
                        : events_end == 0 ? 0
                                          : block.text.find_first_not_of(kSpace, events_end);
    (ended_ ? surroundings_ : (unread_ = "")) += rest == kNone ? "" : block.text.substr(rest);
    unread_offset_ = block.offset + static_cast<int64_t>(std::min(rest, block.text.size()));
    if (events_end > 0) {
      blank_invalid_text(block.text);
      block.parse(events_end);
      if (!block.problem.empty()) {
        refuse(block.offset + static_cast<int64_t>(place_of_problem(block, events_end)),
               block.problem);
      }
      deliver(block);
    }
  }

  // simdjson refuses a control character in a string before it reaches any event.
  static size_t place_of_problem(const Block& block, size_t end) {
    Brackets brackets;
    for (size_t at = 1; at < end && block.problem_at == 0; ++at) {
      if (!brackets.step(block.text[at]) && static_cast<unsigned char>(block.text[at]) < ' ') {
        return at;
      }
    }
    return block.problem_at;
  }

  void deliver(Block& block) const {
    size_t index = 0;
    try {
      for (; index < block.entries.size(); ++index) {
        Block::Entry& entry = block.entries[index];
        const size_t end = index + 1 < block.entries.size()
                               ? block.entries[index + 1].first_argument
                               : block.arguments.size();
        entry.event.arguments =
            std::span(block.arguments).subspan(entry.first_argument, end - entry.first_argument);
        reader_(entry.event);
      }
    } catch (const Error& error) {
      refuse(block.offset + (block.entries[index].at - block.text.data()), error.what());
    }
  }

  ChromeMetadata parse_surroundings() {
    ChromeMetadata metadata;
    blank_invalid_text(surroundings_);
    const simdjson::padded_string padded(surroundings_);
    try {
      json::parser parser;
      json::document document = parser.iterate(padded);
      flatten(document.get_value(), "", 0, metadata);
      if (!document.at_end()) {
        refuse(unread_offset_, "more text follows the trace; were two files joined?");
      }
    } catch (const simdjson::simdjson_error&) {
      refuse(unread_offset_, "the JSON before or after the events is broken or cut short");
    }
    return metadata;
  }

  const Path& path_;
  InputFile file_;
  const std::function<void(const ChromeEvent&)>& reader_;
  std::string surroundings_;  // The document without its events.
  bool is_bare_ = false;      // The document is the array of events alone.
  bool ended_ = false;
  bool at_end_of_file_ = false;
  std::string carried_;  // Read from the file, and in no block yet.
  int64_t carried_offset_ = 0;
  std::string unread_;  // From the last true boundary to the end of the last block.
  int64_t unread_offset_ = 0;
  std::vector<std::unique_ptr<Block>> spare_;
  std::deque<std::future<std::unique_ptr<Block>>> ahead_;
};

}  // namespace

ChromeMetadata read_chrome_events(const Path& path,
                                  const std::function<void(const ChromeEvent&)>& reader) {
  return ChromeReader(path, reader).run();
}

}  // namespace warpglass
