#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::video {

/// An Svm is a support-vector regression with a Gaussian kernel.
class Svm {
 public:
  /// Reads libsvm's text form. Throws, naming the line, unless it is a whole `nu_svr` model with an `rbf`
  /// kernel over at most `dimensions` coordinates.
  Svm(std::string_view text, size_t dimensions);

  double predict(std::span<const double> point) const;

 private:
  void add_vector(std::span<const std::string> words);

  size_t dimensions_;
  double gamma_ = 0;
  double rho_ = 0;
  std::vector<double> coefficients_;
  std::vector<double> vectors_;  // They lie one after the other.
};

}  // namespace twinproof::video
