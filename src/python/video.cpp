// The binding of <twinproof/scorer.h>.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.h"
#include "twinproof/scorer.h"

namespace twinproof::python {
namespace {

namespace nb = nanobind;

std::vector<TensorView> views_of(const std::vector<Array>& arrays) {
  std::vector<TensorView> views;
  views.reserve(arrays.size());
  for (const Array& array : arrays) views.push_back(array.view);
  return views;
}

/// Scores without the interpreter's lock, and stops for Ctrl-C.
ClipScores score_interruptibly(const ClipFiles& files, const Scorer::Options& options) {
  std::optional<nb::python_error> interruption;
  try {
    const nb::gil_scoped_release others_may_run;
    return score_files(files, options, [&] {
      const nb::gil_scoped_acquire interpreter;
      if (PyErr_CheckSignals() != 0) interruption.emplace();
      return !interruption;
    });
  } catch (const Error&) {
    if (!interruption) throw;
  }
  throw std::move(*interruption);
}

}  // namespace

void bind_video(nb::module_& module) {
  using Words = std::vector<std::string>;
  using Path = std::filesystem::path;
  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<ScoreSeries>(module, "ScoreSeries")
      .def_ro("frames", &ScoreSeries::frames)
      .def_ro("min", &ScoreSeries::min)
      .def_ro("max", &ScoreSeries::max)
      .def_ro("mean", &ScoreSeries::mean)
      .def_ro("harmonic_mean", &ScoreSeries::harmonic_mean);
  module.def("percentile", [](std::vector<double> frames, double percent) {
    return ScoreSeries{std::move(frames)}.percentile(percent);
  });
  nb::class_<ClipScores>(module, "ClipScores")
      .def_ro("metrics", &ClipScores::metrics)
      .def_ro("aggregates", &ClipScores::aggregates)
      .def_ro("backend", &ClipScores::backend)
      .def_ro("conversions", &ClipScores::conversions)
      .def_ro("warnings", &ClipScores::warnings);
  nb::class_<Scorer::Options>(module, "ScorerOptions").def(nb::init<Words, Words, std::string, int, int>());
  nb::class_<ClipFiles>(module, "ClipFiles")
      .def(nb::init<Path, Path>())
      .def("set_raw",
           [](ClipFiles& files, int width, int height, int chroma, int depth) {
             files.raw = {width, height, depth, static_cast<ChromaFormat>(chroma)};
           })
      .def_rw("frame_skip_ref", &ClipFiles::frame_skip_ref)
      .def_rw("frame_skip_dist", &ClipFiles::frame_skip_dist)
      .def_rw("frame_cnt", &ClipFiles::frame_cnt)
      .def_rw("shortest", &ClipFiles::shortest)
      .def_rw("sync", &ClipFiles::sync)
      .def_rw("scale", &ClipFiles::scale)
      .def_rw("crop", &ClipFiles::crop)
      .def_rw("tags_ref", &ClipFiles::tags_ref)
      .def_rw("tags_dist", &ClipFiles::tags_dist)
      .def_rw("as_stored", &ClipFiles::as_stored);
  module.attr("usual_sync") = ClipFiles::kUsualSync;
  module.def("score_files", score_interruptibly);
  nb::class_<Scorer>(module, "Scorer")
      .def(nb::init<const Scorer::Options&>())
      .def("push",
           [](Scorer& scorer, const std::vector<Array>& reference, const std::vector<Array>& distorted,
              int depth) {
             const nb::gil_scoped_release others_may_run;
             scorer.push_planes(views_of(reference), views_of(distorted), depth);
           })
      .def("score", &Scorer::score, Released())
      .def("finish", &Scorer::finish, Released());
}

}  // namespace twinproof::python
