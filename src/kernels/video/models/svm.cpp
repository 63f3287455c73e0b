#include "kernels/video/models/svm.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/text.h"
#include "numeric/elementary.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

double finite_number(std::string_view text) {
  const auto number = base::parse_number<double>(text);
  if (!number || !std::isfinite(*number))
    throw Error(fmt::format("'{}' is not a number", base::one_line(text)));
  return *number;
}

}  // namespace

Svm::Svm(std::string_view text, size_t dimensions) : dimensions_(dimensions) {
  std::map<std::string, std::string> header;
  bool in_vectors = false;
  int number = 0;
  for (const std::string& line : base::split(text, '\n')) {
    ++number;
    std::vector<std::string> words = base::split(base::trim(line), ' ');
    std::erase(words, "");
    if (words.empty()) continue;
    try {
      if (in_vectors) add_vector(words);
    } catch (const Error& error) {
      throw Error(fmt::format("line {}: {}", number, error.what()));
    }
    if (!in_vectors) header[words.front()] = words.back();
    in_vectors = in_vectors || words.front() == "SV";
  }
  for (const char* key : {"svm_type", "kernel_type", "gamma", "rho", "total_sv", "SV"}) {
    if (!header.contains(key)) throw Error(fmt::format("it has no {} line", key));
  }
  if (header["svm_type"] != "nu_svr") throw Error("svm_type must be nu_svr, not " + header["svm_type"]);
  if (header["kernel_type"] != "rbf") throw Error("kernel_type must be rbf, not " + header["kernel_type"]);
  if (base::parse_number<size_t>(header["total_sv"]) != coefficients_.size()) {
    throw Error(
        fmt::format("total_sv is {}, but there are {} vectors", header["total_sv"], coefficients_.size()));
  }
  gamma_ = finite_number(header["gamma"]);
  rho_ = finite_number(header["rho"]);
}

void Svm::add_vector(std::span<const std::string> words) {
  coefficients_.push_back(finite_number(words.front()));
  const size_t first = vectors_.size();
  vectors_.resize(first + dimensions_);  // An index that is left out means 0.
  size_t previous = 0;
  for (const std::string& word : words.subspan(1)) {
    const std::vector<std::string> parts = base::split(word, ':');
    const size_t index = base::parse_number<size_t>(parts.front()).value_or(0);
    if (parts.size() != 2 || index <= previous || index > dimensions_) {
      throw Error(fmt::format("'{}' is not INDEX:VALUE with a rising index from 1 to {}",
                              base::one_line(word), dimensions_));
    }
    vectors_[first + index - 1] = finite_number(parts.back());
    previous = index;
  }
}

double Svm::predict(std::span<const double> point) const {
  double sum = 0;
  for (size_t k = 0; k < coefficients_.size(); ++k) {
    double distance = 0;
    for (size_t i = 0; i < dimensions_; ++i) {
      const double difference = point[i] - vectors_[k * dimensions_ + i];
      distance += difference * difference;
    }
    sum += coefficients_[k] * numeric::exp(-gamma_ * distance);
  }
  return sum - rho_;
}

}  // namespace twinproof::video
