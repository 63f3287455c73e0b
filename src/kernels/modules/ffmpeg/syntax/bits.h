// The bits of a NAL unit, and the arithmetic decoder that H.264 and HEVC share (H.264, 9.3.3.2).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "twinproof/error.h"

namespace twinproof::ffmpeg::syntax {

[[noreturn, gnu::noinline]] inline void refuse() { throw Error("a slice does not parse"); }

inline void expect(bool is_sound) {
  if (!is_sound) refuse();
}

class Bits {
 public:
  /// Takes out the bytes that prevent the emulation of a start code, and any zeros at the end.
  explicit Bits(std::span<const uint8_t> unit) {
    bytes_.reserve(unit.size() + sizeof(uint64_t));
    for (int zeros = 0; const uint8_t byte : unit) {
      (zeros >= 2 && byte == 3) ? escapes_.push_back(bytes_.size()) : bytes_.push_back(byte);
      zeros = byte == 0 ? zeros + 1 : 0;
    }
    while (!bytes_.empty() && bytes_.back() == 0) bytes_.pop_back();
    end_ = 8 * bytes_.size();
    bytes_.resize(bytes_.size() + sizeof(uint64_t));
  }

  /// At most 32 bits.
  uint32_t read(int count) {
    expect(position_ + count <= end_);
    uint64_t word = 0;
    std::memcpy(&word, &bytes_[position_ / 8], sizeof word);
    word = __builtin_bswap64(word) << position_ % 8;
    position_ += count;
    return static_cast<uint32_t>(word >> 1 >> (63 - count));
  }

  bool flag() { return read(1) != 0; }
  void skip(size_t count) { position_ += count; }
  void align() { position_ += -position_ % 8; }

  /// ue(v) and se(v).
  int number(int most = INT32_MAX) {
    int zeros = 0;
    while (!flag()) expect(++zeros < 31);
    const int value = (1 << zeros) - 1 + static_cast<int>(read(zeros));
    expect(value <= most);
    return value;
  }
  int signed_number() {
    const int code = number();
    return code % 2 == 0 ? -code / 2 : code / 2 + 1;
  }

  bool is_in_last_byte() const { return position_ <= end_ && end_ - position_ < 8; }
  /// Counts the bytes so far as they are stored.
  size_t stored_position() const {
    return position_ / 8 + (std::ranges::lower_bound(escapes_, position_ / 8) - escapes_.begin());
  }

 private:
  std::vector<uint8_t> bytes_;
  std::vector<size_t> escapes_;
  size_t position_ = 0;
  size_t end_ = 0;
};

/// Twice the state's number, plus its more probable bin. A byte would be taken to alias the decoder's own
/// state.
using Context = uint16_t;

inline Context initial_context(int slope, int offset, int quantiser) {
  const int state = std::clamp((slope * std::clamp(quantiser, 0, 51) >> 4) + offset, 1, 126);
  return static_cast<Context>(state <= 63 ? 2 * (63 - state) : 2 * (state - 64) + 1);
}

// The standard's rangeTabLPS and transIdxLPS.
constexpr uint8_t kRareRanges[63][4] = {
    {128, 176, 208, 240}, {128, 167, 197, 227}, {128, 158, 187, 216}, {123, 150, 178, 205},
    {116, 142, 169, 195}, {111, 135, 160, 185}, {105, 128, 152, 175}, {100, 122, 144, 166},
    {95, 116, 137, 158},  {90, 110, 130, 150},  {85, 104, 123, 142},  {81, 99, 117, 135},
    {77, 94, 111, 128},   {73, 89, 105, 122},   {69, 85, 100, 116},   {66, 80, 95, 110},
    {62, 76, 90, 104},    {59, 72, 86, 99},     {56, 69, 81, 94},     {53, 65, 77, 89},
    {51, 62, 73, 85},     {48, 59, 69, 80},     {46, 56, 66, 76},     {43, 53, 63, 72},
    {41, 50, 59, 69},     {39, 48, 56, 65},     {37, 45, 54, 62},     {35, 43, 51, 59},
    {33, 41, 48, 56},     {32, 39, 46, 53},     {30, 37, 43, 50},     {29, 35, 41, 48},
    {27, 33, 39, 45},     {26, 31, 37, 43},     {24, 30, 35, 41},     {23, 28, 33, 39},
    {22, 27, 32, 37},     {21, 26, 30, 35},     {20, 24, 29, 33},     {19, 23, 27, 31},
    {18, 22, 26, 30},     {17, 21, 25, 28},     {16, 20, 23, 27},     {15, 19, 22, 25},
    {14, 18, 21, 24},     {14, 17, 20, 23},     {13, 16, 19, 22},     {12, 15, 18, 21},
    {12, 14, 17, 20},     {11, 14, 16, 19},     {11, 13, 15, 18},     {10, 12, 15, 17},
    {10, 12, 14, 16},     {9, 11, 13, 15},      {9, 11, 12, 14},      {8, 10, 12, 14},
    {8, 9, 11, 13},       {7, 9, 11, 12},       {7, 9, 10, 12},       {7, 8, 10, 11},
    {6, 8, 9, 11},        {6, 7, 9, 10},        {6, 7, 8, 9}};
constexpr uint8_t kAfterRare[63] = {0,  0,  1,  2,  2,  4,  4,  5,  6,  7,  8,  9,  9,  11, 11, 12,
                                    13, 13, 15, 15, 16, 16, 18, 18, 19, 19, 21, 21, 22, 22, 23, 24,
                                    24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30, 31, 32, 32, 33,
                                    33, 33, 34, 34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38};

/// By twice the context, plus 1 after the rarer bin.
constexpr auto kNextContexts = [] {
  std::array<Context, size_t{4} * 63> next{};
  for (size_t context = 0; 2 * context < next.size(); ++context) {
    next[2 * context] = static_cast<Context>(context < 124 ? context + 2 : context);
    next[2 * context + 1] =
        static_cast<Context>(context < 2 ? 1 - context : size_t{2} * kAfterRare[context / 2] + context % 2);
  }
  return next;
}();

class Cabac {
 public:
  explicit Cabac(Bits& bits) : bits_(bits) {}

  /// It begins at the next whole byte.
  void start() {
    bits_.align();
    range_ = 510;
    offset_ = bits_.read(9);
    expect(offset_ < range_);
  }

  /// It has no branch on the bin, which no processor could predict.
  int bin(Context& context) {
    const uint32_t rare_range = kRareRanges[context / 2][range_ >> 6 & 3];
    const uint32_t usual_range = range_ - rare_range;
    const uint32_t is_rare = offset_ >= usual_range ? 1 : 0;
    const auto value = static_cast<int>((context ^ is_rare) & 1);
    context = kNextContexts[2 * context + is_rare];
    offset_ -= usual_range & -is_rare;
    range_ = usual_range ^ ((usual_range ^ rare_range) & -is_rare);
    renormalise();
    return value;
  }

  int bypass(int count = 1) {
    int value = 0;
    for (int i = 0; i < count; ++i) {
      offset_ = offset_ << 1 | bits_.read(1);
      const uint32_t bit = offset_ >= range_ ? 1 : 0;
      offset_ -= bit * range_;
      value = 2 * value + static_cast<int>(bit);
    }
    return value;
  }

  /// Counts bypassed ones up to a zero, or up to `most`.
  int unary(int most) {
    int count = 0;
    while (count < most && bypass() != 0) ++count;
    return count;
  }

  /// The Exp-Golomb code of that order. No syntax element of ours needs more than 16 bits.
  int golomb(int order) {
    const int prefix = unary(17 - order);
    expect(prefix + order <= 16);
    return (((1 << prefix) - 1) << order) + bypass(prefix + order);
  }

  bool ends() {
    range_ -= 2;
    if (offset_ >= range_) return true;
    renormalise();
    return false;
  }

 private:
  void renormalise() {
    const int shift = std::countl_zero(range_) - 23;
    range_ <<= shift;
    offset_ = offset_ << shift | bits_.read(shift);
  }

  Bits& bits_;
  uint32_t range_ = 0;
  uint32_t offset_ = 0;
};

}  // namespace twinproof::ffmpeg::syntax
