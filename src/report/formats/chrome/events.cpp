// The array of events is cut into blocks, which other threads parse as arrays of their own. Finding
// a true boundary between events means reading every byte, so a cut is a guess: a "},{" near the
// block's end. A block that starts at a true boundary parses only if it also ends at one. Where it
// does not, and at the array's end, Brackets finds the true boundary.
#include "report/formats/chrome/events.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "base/error.hpp"
#include "report/formats/chrome/block.hpp"
#include "report/formats/chrome/pytorch_flaws.hpp"
#include "report/formats/input_file.hpp"

namespace warpglass {
namespace {

using Block = ChromeBlock;

constexpr size_t kBlocksAhead = 4;
constexpr size_t kMostBytesInOnePiece = 16 << 20;  // Of one event, or of all that is not an event.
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

class ChromeReader {
 public:
  ChromeReader(const Path& path, const std::function<void(const ChromeEvent&)>& reader,
               size_t block_bytes)
      : path_(path), file_(path), reader_(reader), block_bytes_(block_bytes) {}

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
    return ended_ ? parse_surroundings() : ChromeMetadata();
  }

 private:
  [[noreturn]] void refuse(int64_t offset, std::string_view problem) const {
    fail("{}, line {} (byte {}): {}. Copy or export the trace again.", path_.string(),
         line_at(path_, offset), offset, problem);
  }

  void check_size(const std::string& piece, int64_t offset) const {
    if (piece.size() > kMostBytesInOnePiece) {
      refuse(offset,
             "no event ends in the 16 MB from here, which is the limit; a quote or bracket may be "
             "missing");
    }
  }

  // Leaves in `carried_` the text from the "[" of the events on.
  void read_head() {
    std::string head;
    Brackets brackets;
    for (size_t at = 0;; ++at) {
      if (at == head.size() && at <= kMostBytesInOnePiece) {
        head += file_.read(block_bytes_);
      }
      if (at == head.size()) {
        fail(
            "{} is JSON, but it has no \"traceEvents\" in its first 16 MB, so it is not a PyTorch "
            "trace. Write one with torch.profiler's export_chrome_trace.",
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
      text.resize(carried_.size() + block_bytes_);
      std::ranges::copy(carried_, text.begin());
      const size_t count = file_.read(text.data() + carried_.size(), block_bytes_);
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
    const size_t blanks = std::min(block.text.find_first_not_of(kSpace), block.text.size());
    block.text.erase(0, blanks);
    block.offset += static_cast<int64_t>(blanks);
    mend_pytorch_flaws(block.text);
    Brackets brackets;
    size_t events_end = 0;
    size_t at = block.text.starts_with(']') ? 0 : 1;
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
    mend_pytorch_flaws(surroundings_);
    try {
      return parse_chrome_metadata(surroundings_);
    } catch (const Error& error) {
      refuse(unread_offset_, error.what());
    }
  }

  const Path& path_;
  InputFile file_;
  const std::function<void(const ChromeEvent&)>& reader_;
  size_t block_bytes_;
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
                                  const std::function<void(const ChromeEvent&)>& reader,
                                  size_t block_bytes) {
  // A small file is spared the clearing of large buffers.
  constexpr uintmax_t kPageBytes = 4096;
  std::error_code unknown;
  const uintmax_t file_bytes = std::max(kPageBytes, std::filesystem::file_size(path, unknown));
  return ChromeReader(path, reader, std::min<uintmax_t>(block_bytes, file_bytes)).run();
}

}  // namespace warpglass
