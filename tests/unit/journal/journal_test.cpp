#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/error.hpp"
#include "journal/batches.hpp"
#include "journal/journal_file.hpp"
#include "journal/records.hpp"

namespace warpglass {
namespace {

using Texts = std::vector<std::string>;

// A journal with one block for each text.
struct Journal {
  explicit Journal(const Texts& texts) {
    const auto writer = JournalWriter::create(path, false);
    for (const std::string& text : texts) {
      BatchBuffer block;
      block.add({1, 2}, NoticeRecord{}, text);
      writer->append(block.bytes());
      block_ends.push_back(std::filesystem::file_size(path));
    }
    bytes = read_file(path);
  }

  Texts read(const std::string& content) {
    write_file(path, content);
    JournalReader reader(path);
    Texts texts;
    while (auto block = reader.next_block(true)) {
      Origin origin;
      for (std::string_view records; take_batch(*block, origin, records);) {
        for (Record record; record.take_from(records);) {
          texts.emplace_back(record.tail<NoticeRecord>());
        }
      }
    }
    damaged_blocks = reader.damaged_blocks();
    return texts;
  }

  size_t blocks_before(size_t offset) const {
    return std::ranges::upper_bound(block_ends, offset) - block_ends.begin();
  }

  ScratchFolder folder;
  Path path = folder.path() / "journal";
  std::string bytes;
  std::vector<size_t> block_ends;
  int64_t damaged_blocks = 0;
};

TEST(Journal, ACutAtAnyByteKeepsTheWholeBlocksBeforeIt) {
  const Texts texts = {"", "one", std::string(5000, 'x'), "four"};
  Journal journal(texts);
  for (size_t size = 0; size <= journal.bytes.size(); ++size) {
    EXPECT_EQ(journal.read(journal.bytes.substr(0, size)),
              Texts(texts.begin(), texts.begin() + journal.blocks_before(size)));
    EXPECT_EQ(journal.damaged_blocks, 0);
  }
}

TEST(Journal, ADamagedByteLosesAtMostItsOwnBlock) {
  EXPECT_TRUE(rc::check([](const Texts& texts) {
    RC_PRE(!texts.empty());
    Journal journal(texts);
    const size_t at = *rc::gen::inRange(kJournalHeaderBytes, journal.bytes.size());
    journal.bytes[at] ^= *rc::gen::nonZero<char>();
    Texts others = texts;
    others.erase(others.begin() + journal.blocks_before(at));
    const Texts read = journal.read(journal.bytes);
    RC_ASSERT(read == others || read == texts);
    // A last block that claims too much looks like a cut, which the report also tells of.
    RC_ASSERT(read == texts || journal.damaged_blocks > 0 ||
              journal.blocks_before(at) + 1 == texts.size());
  }));
}

TEST(Journal, ManyRecordsOfOneThreadAreCutIntoBlocksThatCanBeRead) {
  const std::string text(kLongestTail, 'x');
  std::string stored(stored_size<NoticeRecord>(text), '\0');
  store_record(stored.data(), NoticeRecord{}, text);
  std::string records;
  for (int i = 0; i < 600; ++i) {
    records += stored;
  }
  BatchBuffer batches;
  batches.add_stored({1, 0}, records);
  Journal journal({});
  JournalWriter::create(journal.path, true)->append(batches.bytes());
  EXPECT_EQ(journal.read(read_file(journal.path)).size(), 600);
}

TEST(Journal, ANewerFormatAsksForAnUpgrade) {
  Journal journal({"one"});
  journal.bytes[kJournalHeaderBytes - sizeof kJournalFormat] = kJournalFormat + 1;
  EXPECT_THROW(journal.read(journal.bytes), Error);
}

}  // namespace
}  // namespace warpglass
