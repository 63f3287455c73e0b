// How a picture's samples stand for colours.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/video/core/options.h"

namespace twinproof::video {

enum class Range : uint8_t { kUnstated, kLimited, kFull };
enum class Matrix : uint8_t { kUnstated, kBt709, kBt601, kBt2020, kOther };
enum class Transfer : uint8_t { kUnstated, kSdr, kPq, kHlg };
/// The primaries of BT.601 and BT.709 are close enough to count as one gamut.
enum class Gamut : uint8_t { kUnstated, kBt709, kP3, kBt2020 };

struct Colour {
  Range range = Range::kUnstated;
  Matrix matrix = Matrix::kUnstated;
  Transfer transfer = Transfer::kUnstated;
  Gamut gamut = Gamut::kUnstated;

  bool is_hdr() const { return transfer == Transfer::kPq || transfer == Transfer::kHlg; }

  /// Takes the words of `tags`, such as "full,bt601", over what is stated. Throws for an unknown one.
  void state(std::string_view tags);
};

std::string_view name_of(Range range);
std::string_view name_of(Matrix matrix);
std::string_view name_of(Transfer transfer);
std::string_view name_of(Gamut gamut);

/// Row k has what Cb and Cr add to Y, or what they make of Cb and Cr, in the other matrix. Y lies from 0 to
/// 1, and Cb and Cr from −½ to ½. Neither matrix may be unstated or another.
using MatrixChange = std::array<std::array<double, 2>, 3>;
MatrixChange change_between(Matrix from, Matrix to);

/// The metrics that work in RGB have this option, whose values are these encodings.
constexpr std::array<Colour, 6> kEncodings = {{{Range::kLimited, Matrix::kBt709},
                                               {Range::kLimited, Matrix::kBt601},
                                               {Range::kFull, Matrix::kBt709},
                                               {Range::kFull, Matrix::kBt601},
                                               {Range::kLimited, Matrix::kBt2020},
                                               {Range::kFull, Matrix::kBt2020}}};
constexpr Option kEncodingOption = Option::integer("yuv_matrix", {}, 0, 0, kEncodings.size() - 1);

/// Returns the value of that option. What is unstated counts as limited BT.709.
int encoding_of(const Colour& colour);

}  // namespace twinproof::video
