#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace twinproof::test {

/// Checks a RapidCheck property on `cases` inputs from a fixed seed, and prints a shrunk counterexample.
template <class Property>
void check_property(int cases, Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20261224;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace twinproof::test
