#include "kit/compare/truth.h"

#include <fmt/format.h>

#include <deque>

#include "kit/compare/rounding/causes.h"
#include "kit/compare/rounding/envelope.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// A packed and aligned copy of a tensor, in the host's memory.
struct HeldTensor {
  std::vector<std::byte> bytes;
  ElementType type;
  Shape shape;

  static HeldTensor of(const Tensor& tensor) {
    constexpr int64_t kPiece = 1 << 16;
    const Tensor merged = tensor.merged();
    const int64_t size = tensor.element_bytes();
    HeldTensor held{std::vector<std::byte>(tensor.count() * size), tensor.type, tensor.shape};
    for (int64_t first = 0; first < tensor.count(); first += kPiece) {
      const int64_t length = std::min(kPiece, tensor.count() - first);
      std::byte* to = &held.bytes[first * size];
      std::memmove(to, merged.packed(first, static_cast<int>(length), to), length * size);
    }
    return held;
  }

  TensorView view() const { return {bytes.data(), type, shape}; }
};

/// Returns the first few thousand elements along the last axes, on the host.
HeldTensor corner_of(passes::Place& place, TensorView tensor) {
  int64_t room = 1 << 15;
  for (size_t axis = tensor.shape.size(); axis-- > 0; room = std::max<int64_t>(room / tensor.shape[axis], 1))
    tensor = passes::slice_of(tensor, axis, 0, std::min(room, tensor.shape[axis]));
  return {place.fetch(tensor), tensor.type, tensor.shape};
}

/// Judges results one after another, and keeps what concerns them all.
class TruthJudge {
 public:
  TruthJudge(passes::Place& place, const Rounding& rounding) : place_(place), rounding_(rounding) {
    if (rounding.terms < 1) throw Error("terms must be at least 1");
  }

  std::optional<KeyDifference> judge(const std::string& name, const TensorView& truth,
                                     const TensorView& reference, const TensorView& twin) {
    const ElementType stored = stored_type(name, truth, reference, twin);
    Model model =
        model_of({.working = is_all_fp64(stored, truth, reference) ? ElementType::kFp64 : ElementType::kFp32,
                  .terms = rounding_.terms,
                  .precision = rounding_.precision},
                 stored);
    model.wants_nans = true;
    // Without the inputs there is no sensitivity to measure, so terms are taken to cancel as they typically
    // do.
    const double typical = profile_of(place_, truth).typical;
    model.allowance.absolute += model.allowance.grain * typical;
    const Envelope envelope(
        place_, [&](size_t bytes) { return place_.allocate(bytes); }, truth, reference, model);
    const Scores scores = envelope.weigh(twin);
    times_rounding_ = std::max(times_rounding_, scores.times_rounding());
    if (const auto objection = scores.objection()) return envelope.explain(twin, *objection);
    if (envelope.is_out_of_range())
      warnings_.push_back(name + " is not judged where the truth is beyond its type's range");
    if (envelope.breaks_down()) warnings_.push_back(name + " may be NaN or infinite where the reference is");
    is_blind_ = is_blind_ && scores.is_blind();
    if (scores.is_blind() && typical > envelope.floor() / 100) {
      faults_.push_back(
          fmt::format("in {}, the reference is so far from the truth that zeros would pass; do both "
                      "come from the same inputs?",
                      name));
    }
    return std::nullopt;
  }

  Comparison finish(Comparison comparison) && {
    comparison.times_rounding = times_rounding_;
    comparison.warnings.insert(comparison.warnings.end(), warnings_.begin(), warnings_.end());
    comparison.faults.insert(comparison.faults.end(), faults_.begin(), faults_.end());
    if (comparison.passed() && is_blind_)
      comparison.faults.emplace_back("the truth is too plain: zeros would pass; use input that varies");
    return comparison;
  }

 private:
  /// Returns the type that a right result is rounded to. A file may hold it in a wider one.
  ElementType stored_type(const std::string& name, const TensorView& truth, const TensorView& reference,
                          const TensorView& twin) const {
    const auto epsilon = [](const TensorView& side) { return numeric::info_of(side.type).epsilon(); };
    if (epsilon(truth) > 0 && epsilon(reference) > 0 && epsilon(truth) >= epsilon(reference) &&
        truth.type != ElementType::kFp64) {
      throw Error(
          fmt::format("the truth of {} is {}, which is no finer than the reference's {}; compute it in fp64",
                      name, numeric::info_of(truth.type).name, numeric::info_of(reference.type).name));
    }
    if (epsilon(reference) == 0 || numeric::info_of(reference.type).bytes < 4) return reference.type;
    const std::array corners = {corner_of(place_, truth), corner_of(place_, reference)};
    return narrower_type_of(Tensor::of(corners[0].view()), Tensor::of(corners[1].view()))
        .value_or(reference.type == ElementType::kFp64 && epsilon(twin) > 0 ? twin.type : reference.type);
  }

  /// Text holds every number as fp64, so the reference's errors must tell.
  bool is_all_fp64(ElementType stored, const TensorView& truth, const TensorView& reference) const {
    if (stored != ElementType::kFp64) return false;
    const passes::Match match{{{passes::count_of(truth.shape)}},
                              passes::Operand(truth),
                              passes::Operand(reference),
                              0x1p-36 * profile_of(place_, truth).typical,
                              0x1p-36};
    return place_.run(match).sum(passes::Match::kDiffering) == 0;
  }

  passes::Place& place_;
  Rounding rounding_;
  double times_rounding_ = 0;
  bool is_blind_ = true;
  std::vector<std::string> faults_;
  std::vector<std::string> warnings_;
};

}  // namespace

Comparison compare_with_truth(passes::Place& place, const TensorView& truth, const TensorView& reference,
                              const TensorView& twin, const Rounding& rounding) {
  if (truth.shape != reference.shape)
    throw Error(fmt::format("the truth has the shape {}, and the reference {}", bracketed(truth.shape),
                            bracketed(reference.shape)));
  Comparison comparison{.compared = static_cast<uint64_t>(passes::count_of(truth.shape))};
  if (twin.shape != truth.shape)
    return {.faults = {fmt::format("the tensor has the shape {}, not {}", bracketed(twin.shape),
                                   bracketed(truth.shape))}};
  if (comparison.compared == 0) return {.faults = {"there is nothing to compare"}};
  TruthJudge judge(place, rounding);
  if (auto difference = judge.judge("the tensor", truth, reference, twin)) {
    difference->key = "the tensor";
    comparison.rejected = difference->rejected;
    comparison.differences.push_back(std::move(*difference));
  }
  return std::move(judge).finish(std::move(comparison));
}

Comparison compare_with_truth(const Tensor& truth, const Tensor& reference, const Tensor& twin,
                              const Rounding& rounding) {
  return compare_with_truth(*passes::host_place(), HeldTensor::of(truth).view(),
                            HeldTensor::of(reference).view(), HeldTensor::of(twin).view(), rounding);
}

Comparison compare_with_truth(const std::filesystem::path& truth_path, const Source& reference,
                              const Source& twin, Rules rules, const Rounding& rounding) {
  Source truth{truth_path, reference.reading};
  if (truth.reading.type && numeric::info_of(*truth.reading.type).is_float())
    truth.reading.type = ElementType::kFp64;
  // The readers pair two files at a time, so the reference's series wait here for the twin's.
  std::map<std::string, std::deque<HeldTensor>> references;
  rules.weak_check = WeakCheck::kIgnore;
  rules.verdict = [&](const std::string& name, const Tensor& /*truth*/, const Tensor& result) {
    references[name].push_back(HeldTensor::of(result));
    return std::nullopt;
  };
  if (const Comparison paired = compare_files(truth, reference, rules); !paired.passed()) {
    throw Error(fmt::format("the reference {} does not fit the truth {}: {}", reference.path.string(),
                            truth.path.string(), paired.summary()));
  }
  if (std::error_code absent; std::filesystem::exists(twin.path, absent))
    refuse_same_file(truth.path, twin.path);
  const auto place = passes::host_place();
  TruthJudge judge(*place, rounding);
  rules.verdict = [&](const std::string& name, const Tensor& exact,
                      const Tensor& result) -> std::optional<KeyDifference> {
    std::deque<HeldTensor>& waiting = references[name];
    if (waiting.empty() || waiting.front().shape != exact.shape)
      return KeyDifference{.rejected = 1, .finding = "does not have the reference's form"};
    const HeldTensor own = std::move(waiting.front());
    waiting.pop_front();
    return judge.judge(name, HeldTensor::of(exact).view(), own.view(), HeldTensor::of(result).view());
  };
  return std::move(judge).finish(compare_files(truth, twin, rules));
}

}  // namespace twinproof::compare
