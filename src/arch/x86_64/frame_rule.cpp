#include "arch/frame_rule.hpp"

#include <array>
#include <cstring>

namespace warpglass {
namespace {

// DWARF's numbers for registers.
constexpr uint64_t kBx = 3;
constexpr uint64_t kBp = 6;
constexpr uint64_t kSp = 7;
constexpr uint64_t kReturnAddress = 16;

// Reading past the end gives zeros and marks the cursor as failed.
class Cursor {
 public:
  Cursor(const Segment& segment, uint64_t address) : segment_(segment), address_(address) {}

  uint64_t address() const { return address_; }
  void seek(uint64_t address) { address_ = address; }
  bool failed() const { return failed_; }

  template <class T>
  T fixed() {
    T value{};
    const uint64_t offset = address_ - segment_.address;
    if (offset > segment_.bytes.size() || segment_.bytes.size() - offset < sizeof(T)) {
      failed_ = true;
    } else {
      std::memcpy(&value, segment_.bytes.data() + offset, sizeof(T));
    }
    address_ += sizeof(T);
    return value;
  }

  uint8_t byte() { return fixed<uint8_t>(); }
  uint64_t unsigned_leb() { return leb(false); }
  int64_t signed_leb() { return static_cast<int64_t>(leb(true)); }

  // A value in one of the DW_EH_PE encodings.
  uint64_t pointer(uint8_t encoding) {
    const uint64_t base = (encoding & 0x70) == 0x10 ? address_ : 0;
    switch (encoding & 0x0f) {
      case 0x1:
        return base + unsigned_leb();
      case 0x2:
        return base + fixed<uint16_t>();
      case 0x3:
        return base + fixed<uint32_t>();
      case 0x9:
        return base + signed_leb();
      case 0xa:
        return base + fixed<int16_t>();
      case 0xb:
        return base + fixed<int32_t>();
      default:
        return base + fixed<uint64_t>();
    }
  }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t next = byte();
      value |= static_cast<uint64_t>(next & 0x7f) << shift;
      if ((next & 0x80) == 0) {
        const bool is_negative = is_signed && (next & 0x40) != 0 && shift < 57;
        return is_negative ? value | ~uint64_t{0} << (shift + 7) : value;
      }
    }
    return value;
  }

  const Segment& segment_;
  uint64_t address_;
  bool failed_ = false;
};

// A "common information entry": what a group of functions share.
struct Preamble {
  uint64_t code_step = 1;
  uint64_t data_step = -8;  // Unsigned, so that a damaged table's products only wrap around.
  uint8_t pointer_encoding = 0;
  bool has_augmentation = false;
  bool is_signal_frame = false;
  uint64_t program = 0;
  uint64_t end = 0;
};

Preamble read_preamble(Cursor& in) {
  Preamble preamble;
  const auto length = in.fixed<uint32_t>();
  preamble.end = in.address() + length;
  in.fixed<uint32_t>();  // The id.
  in.byte();             // The version.
  Cursor letters = in;
  while (in.byte() != 0) {
  }
  preamble.code_step = in.unsigned_leb();
  preamble.data_step = in.signed_leb();
  in.unsigned_leb();  // The return address's column.
  preamble.has_augmentation = letters.byte() == 'z';
  const uint64_t augmentation_size = preamble.has_augmentation ? in.unsigned_leb() : 0;
  preamble.program = in.address() + augmentation_size;
  while (const uint8_t letter = preamble.has_augmentation ? letters.byte() : 0) {
    if (letter == 'R') {
      preamble.pointer_encoding = in.byte();
    } else if (letter == 'P') {
      in.pointer(in.byte());
    } else if (letter == 'L') {
      in.byte();
    } else if (letter == 'S') {
      preamble.is_signal_frame = true;
    }
  }
  return preamble;
}

// Runs DW_CFA instructions, keeping only what a FrameRule can hold.
class RuleMachine {
 public:
  RuleMachine(const Preamble& preamble, uint64_t location)
      : preamble_(preamble), location_(location) {}

  void run(Cursor& in, uint64_t end, uint64_t target) {
    while (in.address() < end && location_ <= target && !in.failed()) {
      step(in);
    }
  }

  FrameRule rule() const { return is_outermost_ ? FrameRule{0, FrameRule::kOutermost} : rule_; }

 private:
  void step(Cursor& in) {
    const uint8_t code = in.byte();
    const uint8_t operand = code & 0x3f;
    switch (code < 0x40 ? code : code & 0xc0) {
      case 0x40:  // advance_loc
        location_ += operand * preamble_.code_step;
        break;
      case 0x80:  // offset
        save(operand, in.unsigned_leb() * preamble_.data_step);
        break;
      case 0xc0:  // restore
        save(operand, 0);
        break;
      case 0x01:  // set_loc
        location_ = in.pointer(preamble_.pointer_encoding);
        break;
      case 0x02:  // advance_loc1
        location_ += in.byte() * preamble_.code_step;
        break;
      case 0x03:  // advance_loc2
        location_ += in.fixed<uint16_t>() * preamble_.code_step;
        break;
      case 0x04:  // advance_loc4
        location_ += in.fixed<uint32_t>() * preamble_.code_step;
        break;
      case 0x05:    // offset_extended
      case 0x11: {  // offset_extended_sf
        const uint64_t saved = in.unsigned_leb();
        save(saved, (code == 0x05 ? in.unsigned_leb() : in.signed_leb()) * preamble_.data_step);
        break;
      }
      case 0x06:  // restore_extended
      case 0x08:  // same_value
        save(in.unsigned_leb(), 0);
        break;
      case 0x07:  // undefined
        is_outermost_ |= in.unsigned_leb() == kReturnAddress;
        break;
      case 0x09:  // register
      case 0x14:  // val_offset
      case 0x15:  // val_offset_sf
        is_outermost_ |= in.unsigned_leb() == kReturnAddress;
        in.unsigned_leb();
        break;
      case 0x0a:  // remember_state
        remembered_[depth_++ % remembered_.size()] = rule_;
        break;
      case 0x0b:  // restore_state
        rule_ = remembered_[--depth_ % remembered_.size()];
        break;
      case 0x0c:  // def_cfa
        set_base(in.unsigned_leb());
        rule_.offset = static_cast<int32_t>(in.unsigned_leb());
        break;
      case 0x12:  // def_cfa_sf
        set_base(in.unsigned_leb());
        [[fallthrough]];
      case 0x13:  // def_cfa_offset_sf
        rule_.offset = static_cast<int32_t>(in.signed_leb() * preamble_.data_step);
        break;
      case 0x0d:  // def_cfa_register
        set_base(in.unsigned_leb());
        break;
      case 0x0e:  // def_cfa_offset
        rule_.offset = static_cast<int32_t>(in.unsigned_leb());
        break;
      case 0x0f:  // def_cfa_expression
        read_expression(in);
        break;
      case 0x10:    // expression
      case 0x16: {  // val_expression
        save(in.unsigned_leb(), 0);
        const auto size = static_cast<uint16_t>(in.unsigned_leb());
        in.seek(in.address() + size);
        break;
      }
      case 0x2e:  // GNU_args_size
        in.unsigned_leb();
        break;
      default:  // nop
        break;
    }
  }

  void save(uint64_t saved, uint64_t offset) {
    const int64_t words = static_cast<int64_t>(offset) / 8;
    const auto slot = static_cast<int8_t>(words >= INT8_MIN && words <= INT8_MAX ? words : 0);
    if (saved == kBp) {
      rule_.bp_slot = slot;
    } else if (saved == kBx) {
      rule_.bx_slot = slot;
    } else if (saved == kReturnAddress) {
      is_outermost_ = false;
    }
  }

  void set_base(uint64_t base) {
    rule_.kind = base == kSp   ? FrameRule::kFromSp
                 : base == kBp ? FrameRule::kFromBp
                 : base == kBx ? FrameRule::kFromBx
                               : FrameRule::kUnknown;
  }

  // Compilers and linkers write just two expressions: one for realigned stacks, one for the PLT.
  void read_expression(Cursor& in) {
    constexpr uint8_t kRegisterBase = 0x70;
    constexpr uint8_t kDereference = 0x06;
    const auto size = static_cast<uint16_t>(in.unsigned_leb());
    const uint64_t end = in.address() + size;
    const uint8_t first = in.byte();
    rule_.offset = static_cast<int32_t>(in.signed_leb());
    const uint8_t second = in.byte();
    rule_.kind = FrameRule::kUnknown;
    if (first == kRegisterBase + kBp && second == kDereference && in.address() == end) {
      rule_.kind = FrameRule::kBehindBp;
    } else if (first == kRegisterBase + kSp && second == kRegisterBase + kReturnAddress) {
      rule_.kind = FrameRule::kPlt;
    }
    in.seek(end);
  }

  const Preamble& preamble_;
  uint64_t location_;
  FrameRule rule_;
  bool is_outermost_ = false;
  std::array<FrameRule, 8> remembered_{};
  size_t depth_ = 0;
};

// The last entry that starts at or before `address`, or zero.
uint64_t find_entry(const Segment& index, uint64_t address) {
  constexpr uint8_t kTableEncoding = 0x3b;  // 32-bit offsets from the index, as all linkers write.
  Cursor in(index, index.address + 1);
  const uint8_t frames_encoding = in.byte();
  const uint8_t count_encoding = in.byte();
  if (in.byte() != kTableEncoding) {
    return 0;
  }
  in.pointer(frames_encoding);
  uint64_t high = static_cast<uint32_t>(in.pointer(count_encoding));
  const uint64_t table = in.address();
  uint64_t entry = 0;
  for (uint64_t low = 0; low < high;) {
    const uint64_t middle = (low + high) / 2;
    in.seek(table + 8 * middle);
    if (index.address + in.fixed<int32_t>() <= address) {
      entry = index.address + in.fixed<int32_t>();
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return in.failed() ? 0 : entry;
}

}  // namespace

uint64_t eh_frame_address(const Segment& index) {
  Cursor in(index, index.address + 1);
  const uint8_t encoding = in.byte();
  in.seek(index.address + 4);
  const uint64_t address = in.pointer(encoding);
  return in.failed() ? 0 : address;
}

FoundRule find_frame_rule(const UnwindTables& tables, uint64_t address) {
  const uint64_t entry = find_entry(tables.index, address);
  if (entry == 0) {
    return {};
  }
  Cursor in(tables.frames, entry);
  const uint64_t end = entry + 4 + in.fixed<uint32_t>();
  Cursor shared(tables.frames, entry + 4 - in.fixed<uint32_t>());
  const Preamble preamble = read_preamble(shared);
  const uint64_t start = in.pointer(preamble.pointer_encoding);
  const uint64_t size = in.pointer(preamble.pointer_encoding & 0x0f);
  if (in.failed() || shared.failed() || address - start >= size) {
    return {};
  }
  if (preamble.is_signal_frame) {
    return {{0, FrameRule::kSignal}, start};
  }
  const uint64_t augmentation_size = preamble.has_augmentation ? in.unsigned_leb() : 0;
  in.seek(in.address() + augmentation_size);
  shared.seek(preamble.program);
  RuleMachine machine(preamble, start);
  machine.run(shared, preamble.end, address);
  machine.run(in, end, address);
  return {in.failed() || shared.failed() ? FrameRule() : machine.rule(), start};
}

}  // namespace warpglass
