#include "kit/compare/read/coded_floats.h"

#include <fmt/format.h>

#include "twinproof/error.h"

namespace twinproof::compare {

CodedFloats::CodedFloats(std::optional<ElementType> given) {
  if (given && numeric::info_of(*given).is_float()) float_ = given;
}

bool CodedFloats::has_size_of_float(ElementType type) const {
  return float_ && !numeric::info_of(type).is_float() && type != ElementType::kBool &&
         numeric::info_of(type).bytes == numeric::info_of(*float_).bytes;
}

void CodedFloats::note(ElementType type) {
  has_given_type_ = has_given_type_ || type == float_;
  if (has_size_of_float(type) || numeric::info_of(type).is_float()) ++contenders_;
}

void CodedFloats::decode(const std::string& name, Side expected, Side actual, bool is_named, bool is_exact) {
  const auto may_be = [](Side side) { return side.evidence.may_be_codes(side.tensor.type); };
  const auto is_float = [](Side side) { return numeric::info_of(side.tensor.type).is_float(); };
  const auto recast = [](Side side) { side.tensor.type = *side.evidence.float_; };
  if (may_be(expected) && is_float(actual)) return recast(expected);
  if (may_be(actual) && is_float(expected)) return recast(actual);
  if (!may_be(expected) || !may_be(actual)) return;
  const bool is_alone = expected.evidence.contenders_ == 1 && actual.evidence.contenders_ == 1;
  if (!is_alone && is_exact) return;
  if (!is_alone && !is_named) {
    const numeric::ElementInfo& info = numeric::info_of(*actual.evidence.float_);
    throw Error(fmt::format(
        "{0} is {1} beside other tensors, so it may hold integers or the bits of {2}; say which with --key "
        "'{0}=exact' or --key '{0}', or save {2} as .view('V{3}')",
        name, numeric::info_of(actual.tensor.type).name, info.name, info.bytes));
  }
  recast(expected);
  recast(actual);
}

}  // namespace twinproof::compare
