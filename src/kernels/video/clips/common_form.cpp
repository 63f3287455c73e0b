#include "kernels/video/clips/common_form.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

constexpr std::array kTagFlags = {"--tags_ref", "--tags_dist"};
/// A change of range or matrix would lose codes in fewer bits.
constexpr int kLeastDepthOfAChange = 10;

std::string words_for(Size size) { return fmt::format("{}x{}", size.width, size.height); }

const char* words_for(Orientation o) {
  constexpr std::array kWords = {"",
                                 "mirrored left to right",
                                 "mirrored top to bottom",
                                 "rotated by 180 degrees",
                                 "transposed",
                                 "rotated 90 degrees clockwise",
                                 "rotated 90 degrees counterclockwise",
                                 "transposed and rotated by 180 degrees"};
  return kWords.at((o.transposes ? 4 : 0) + (o.flips_down ? 2 : 0) + (o.flips_across ? 1 : 0));
}

void check_filter(const std::string& filter) {
  const std::vector<std::string> filters = {"bicubic", "bilinear", "lanczos", "spline", "area", "neighbor"};
  if (std::ranges::count(filters, filter) == 0)
    throw Error(fmt::format("unknown scaling filter '{}'; {}", filter, base::suggest(filter, filters)));
}

class FormMaker {
 public:
  FormMaker(const std::array<std::unique_ptr<Input>, 2>& inputs, const ClipSelection& selection,
            Remarks& remarks)
      : inputs_(inputs),
        selection_(selection),
        remarks_(remarks),
        are_plain_(!header(0).is_decoded && !header(1).is_decoded) {}

  CommonForm make() && {
    if (!selection_.scale.empty()) check_filter(selection_.scale);
    for (size_t side = 0; side < 2; ++side) take_tags(side);
    settle_sizes();
    settle_formats();
    settle_colours();
    for (size_t side = 0; side < 2; ++side) complete(side);
    return std::move(form_);
  }

 private:
  const StreamHeader& header(size_t side) const { return inputs_[side]->header(); }
  const std::string& name(size_t side) const { return inputs_[side]->name(); }
  Size shown_size(size_t side) const {
    return form_.conversions[side].orientation.applied_to(header(side).format.size);
  }

  void take_tags(size_t side) {
    Conversion& c = form_.conversions[side];
    c = {.stored = header(side).format,
         .resampled = header(side).format,
         .filter = selection_.scale.empty() ? "bicubic" : selection_.scale};
    if (header(side).interlaced)
      remarks_.warnings.push_back(name(side) + " is interlaced; whole frames are scored as stored");
    if (selection_.as_stored) return;
    if (!header(side).orientation)
      throw Error(name(side) +
                  ": it is shown at an angle that is no multiple of 90 degrees; --as_stored ignores that");
    c.orientation = *header(side).orientation;
    c.from = header(side).colour;
    if (header(side).is_decoded && c.from.range == Range::kUnstated) c.from.range = Range::kLimited;
    if (!selection_.tags[side].empty()) c.from.state(selection_.tags[side]);
  }

  /// The distorted clip may show the whole reference, or only the part that is scored. Its shape tells which.
  void settle_sizes() {
    const Size full = shown_size(0);
    const Size given = shown_size(1);
    const Rect crop = selection_.crop.value_or(whole(full));
    if (crop.right > full.width || crop.bottom > full.height)
      throw Error(fmt::format("--crop reaches beyond the {} of {}", words_for(full), name(0)));
    const Size part = form_.format.size = {crop.width(), crop.height()};
    if (given != full && given != part && selection_.scale.empty()) {
      throw Error(fmt::format("dimensions do not match: {}, {} {}; {}", words_for(full), words_for(given),
                              names_of(inputs_),
                              header(0).format.size == header(1).format.size
                                  ? "a rotation tag turns one of them, and --as_stored ignores it"
                                  : "--scale scales the distorted clip to the reference"));
    }
    const auto misfit = [&](Size size) {
      const double ratio = static_cast<double>(given.width) * size.height / given.height / size.width;
      return std::max(ratio, 1 / ratio);
    };
    const bool is_part = given == part || misfit(part) < misfit(full);
    constexpr double kRoundedShape = 1.03;
    if (misfit(is_part ? part : full) > kRoundedShape) {
      remarks_.warnings.push_back(fmt::format(
          "{}: --scale stretches its {} to the other shape of {}; if the reference has bars, give --crop",
          name(1), words_for(given), words_for(is_part ? part : full)));
    }
    form_.conversions[0].crop = crop;
    Conversion& distorted = form_.conversions[1];
    distorted.crop = is_part ? whole(part) : crop;
    distorted.resampled.size = distorted.orientation.applied_to(is_part ? part : full);
  }

  void settle_formats() {
    const Format& a = header(0).format;
    const Format& b = header(1).format;
    if (are_plain_ && selection_.as_libvmaf && a.chroma != b.chroma)
      throw Error(fmt::format("pixel formats do not match: {}, {} {}", chroma_name(a.chroma),
                              chroma_name(b.chroma), names_of(inputs_)));
    if (are_plain_ && selection_.as_libvmaf && a.depth != b.depth && !selection_.shifts_depth)
      throw Error(fmt::format("bitdepths do not match: {}, {} {}", a.depth, b.depth, names_of(inputs_)));
    form_.format.depth = std::max(a.depth, b.depth);
    Chroma& chroma = form_.format.chroma = std::max(a.chroma, b.chroma);
    for (const Conversion& c : form_.conversions) {
      if (chroma == Chroma::k422 && c.orientation.transposes) chroma = Chroma::k444;
    }
    const Rect crop = form_.conversions[0].crop;
    if ((chroma != Chroma::k444 && crop.left % 2 != 0) || (chroma == Chroma::k420 && crop.top % 2 != 0))
      throw Error(
          fmt::format("--crop starts at {}, {}, which lies inside a chroma sample of {}; give even numbers",
                      crop.left, crop.top, chroma_name(chroma)));
  }

  void settle_colours() {
    Colour& a = form_.conversions[0].from;
    Colour& b = form_.conversions[1].from;
    const bool has_one_format =
        header(0).format == header(1).format || selection_.shifts_depth || selection_.as_libvmaf;
    if (are_plain_ && has_one_format && selection_.tags[0].empty() && selection_.tags[1].empty()) {
      if (a.range != b.range && a.range != Range::kUnstated && b.range != Range::kUnstated) {
        const auto tag = [](const Colour& colour) {
          return colour.range == Range::kFull ? "FULL" : "LIMITED";
        };
        remarks_.warnings.push_back(fmt::format(
            "colour ranges differ: {}, {} {}; samples are scored as stored, unless {} {} confirms the tag",
            tag(a), tag(b), names_of(inputs_), kTagFlags[1], name_of(b.range)));
      }
      if (a.range != b.range || selection_.as_libvmaf || selection_.shifts_depth) a = b = {};
    }
    for (size_t side = 0; side < 2; ++side) check_against_other(side);
    if (a.matrix != b.matrix && a.matrix != Matrix::kUnstated && b.matrix != Matrix::kUnstated &&
        (a.matrix == Matrix::kOther || b.matrix == Matrix::kOther))
      throw Error(fmt::format(
          "colour matrices differ, and one of them cannot be converted {}; --as_stored ignores that",
          names_of(inputs_)));
    if (a.gamut != b.gamut && a.gamut != Gamut::kUnstated && b.gamut != Gamut::kUnstated)
      throw Error(
          fmt::format("colour primaries differ: {}, {} {}; convert one clip first, or give --as_stored",
                      name_of(a.gamut), name_of(b.gamut), names_of(inputs_)));
    form_.colour = {a.range == b.range ? a.range : Range::kLimited,
                    a.matrix == Matrix::kUnstated ? b.matrix : a.matrix};
    if ((a.range == Range::kFull) != (b.range == Range::kFull) ||
        (b.matrix != Matrix::kUnstated && b.matrix != form_.colour.matrix))
      form_.format.depth = std::max(form_.format.depth, kLeastDepthOfAChange);
  }

  /// Refuses what one clip states if the other's silence does not make it safe to assume there too.
  void check_against_other(size_t side) const {
    const size_t other = 1 - side;
    const Colour& own = form_.conversions[side].from;
    const Colour& theirs = form_.conversions[other].from;
    if (own.range == Range::kFull && theirs.range == Range::kUnstated) {
      throw Error(
          fmt::format("{0} is full range, and {1} does not state its range; give {2} full or {2} limited",
                      name(side), name(other), kTagFlags[other]));
    }
    // Y4M and raw YUV cannot state a transfer function, but HDR has at least 10 bits.
    const bool may_be_alike =
        theirs.transfer == Transfer::kUnstated && !header(other).is_decoded && header(other).format.depth > 8;
    if (own.is_hdr() && theirs.transfer != own.transfer && !may_be_alike) {
      throw Error(fmt::format(
          "{0} is HDR ({1}), and {2} is {3}; if it is {1} too, give {4} {1}, and otherwise convert one clip "
          "first, or give --as_stored",
          name(side), name_of(own.transfer), name(other), name_of(theirs.transfer), kTagFlags[other]));
    }
    // Encoders often drop or add this tag and leave the samples alone, but players would show two different
    // pictures.
    constexpr int kLeastHdHeight = 720;
    const Matrix guessed =
        header(other).format.size.height < kLeastHdHeight ? Matrix::kBt601 : Matrix::kBt709;
    if (header(other).is_decoded && theirs.matrix == Matrix::kUnstated && own.matrix != Matrix::kUnstated &&
        own.matrix != guessed) {
      remarks_.warnings.push_back(fmt::format(
          "{} states no colour matrix, and is taken to have that of {} ({}); {} {} says otherwise",
          name(other), name(side), name_of(own.matrix), kTagFlags[other], name_of(guessed)));
    }
  }

  void complete(size_t side) {
    Conversion& c = form_.conversions[side];
    std::vector<std::string> steps;
    c.resampled.chroma = form_.format.chroma;
    c.to = form_.colour;
    if (c.from.range == Range::kUnstated) c.from.range = c.to.range;
    if (c.from.matrix == Matrix::kUnstated) c.from.matrix = c.to.matrix;
    c.depth = form_.format.depth;
    if (c.orientation != Orientation{}) steps.emplace_back(words_for(c.orientation));
    const Size shown = c.orientation.applied_to(c.resampled.size);
    if (shown != shown_size(side))
      steps.push_back(
          fmt::format("scaled from {} to {} ({})", words_for(shown_size(side)), words_for(shown), c.filter));
    if (shown != form_.format.size)
      steps.push_back(
          fmt::format("cropped to {} at {}, {}", words_for(form_.format.size), c.crop.left, c.crop.top));
    if (c.stored.chroma != c.resampled.chroma)
      steps.push_back(fmt::format("chroma from {} to {} ({})", chroma_name(c.stored.chroma),
                                  chroma_name(c.resampled.chroma), c.filter));
    if (c.from.range != c.to.range)
      steps.push_back(fmt::format("range from {} to {}", name_of(c.from.range), name_of(c.to.range)));
    if (c.from.matrix != c.to.matrix)
      steps.push_back(fmt::format("matrix from {} to {}", name_of(c.from.matrix), name_of(c.to.matrix)));
    if (c.stored.depth != c.depth)
      steps.push_back(fmt::format("depth from {} to {} bits", c.stored.depth, c.depth));
    for (const std::string& step : steps) remarks_.conversions.push_back(name(side) + ": " + step);
  }

  const std::array<std::unique_ptr<Input>, 2>& inputs_;
  const ClipSelection& selection_;
  Remarks& remarks_;
  bool are_plain_;
  CommonForm form_;
};

}  // namespace

CommonForm CommonForm::of(const std::array<std::unique_ptr<Input>, 2>& inputs, const ClipSelection& selection,
                          Remarks& remarks) {
  return FormMaker(inputs, selection, remarks).make();
}

}  // namespace twinproof::video
