// twinproof._native, which binds the public headers. python/twinproof/_native.pyi has its types.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.h"
#include "twinproof/device.h"
#include "twinproof/test_report.h"
#include "twinproof/version.h"

namespace twinproof::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// Waits without the interpreter's lock, and stops for Ctrl-C.
class HeldLock {
 public:
  HeldLock(const std::string& name, std::optional<double> patience) {
    std::optional<nb::python_error> interruption;
    DeviceLock::Options options{.keep_waiting = [&] {
      const nb::gil_scoped_acquire interpreter;
      if (PyErr_CheckSignals() != 0) interruption.emplace();
      return !interruption;
    }};
    if (patience) options.patience = std::chrono::duration<double>(*patience);
    try {
      const nb::gil_scoped_release others_may_run;
      lock_ = DeviceLock::acquire(name, options);
    } catch (const Error&) {
      if (!interruption) throw;
    }
    if (interruption) throw std::move(*interruption);
  }

  void release() { lock_.reset(); }

 private:
  std::optional<DeviceLock> lock_;
};

void bind_comparisons(nb::module_& module) {
  nb::class_<OpenDevices>(module, "OpenDevices").def(nb::init<>());
  nb::class_<Report>(module, "Report")
      .def_prop_ro("passed", &Report::passed)
      .def("text", &Report::text)
      .def("json", &Report::json)
      .def("html", &Report::html)
      .def("record", &Report::record);
  module.def(
      "compare",
      [](const Array& expected, const Array& actual, OpenDevices& devices, std::optional<double> absolute,
         std::optional<double> relative, std::optional<uint64_t> ulps, std::optional<double> rms,
         double noise) {
        const nb::gil_scoped_release others_may_run;
        return compare_tensors(
            expected.view, actual.view,
            {.absolute = absolute, .relative = relative, .ulps = ulps, .rms = rms, .noise = noise},
            Audit::kOff, devices);
      },
      "expected"_a, "actual"_a, "devices"_a, "absolute"_a.none(), "relative"_a.none(), "ulps"_a.none(),
      "rms"_a.none(), "noise"_a);
}

void bind_devices(nb::module_& module) {
  module.def("why_absent", why_absent);
  module.def("lock_name_of",
             [](const std::string& backend, int index) { return lock_name_of({backend, index}); });
  nb::class_<HeldLock>(module, "HeldLock")
      .def(nb::init<const std::string&, std::optional<double>>(), "name"_a, "patience"_a.none())
      .def("release", &HeldLock::release);
}

void bind_test_reports(nb::module_& module) {
  using Words = std::vector<std::string>;
  using Path = std::filesystem::path;
  nb::class_<TestOutcome>(module, "TestOutcome")
      .def(nb::init<std::string, std::string, std::string, std::string, double, Words, Words>());
  nb::class_<TestRun>(module, "TestRun")
      .def(nb::init<std::string, Path, Words, std::string, bool, std::optional<double>>(), "out"_a, "root"_a,
           "command"_a, "baseline"_a, "must_equal_baseline"_a, "max_slowdown"_a.none());
  nb::class_<TestBaseline>(module, "TestBaseline")
      .def(nb::init<const TestRun&>())
      .def("objections_to", &TestBaseline::objections_to);
  module.def("check_test_run", check_test_run);
  module.def("write_test_reports", write_test_reports);
}

}  // namespace
}  // namespace twinproof::python

NB_MODULE(_native, module) {
  using namespace twinproof::python;
  nanobind::set_leak_warnings(false);  // pytest keeps its plugins, and what they hold, to the end.
  module.attr("version") = twinproof::kVersion;
  const nanobind::exception<twinproof::Error> error(module, "Error");
  error.attr("__module__") = "twinproof";
  error.attr("__doc__") = "Nothing could be judged. The message says why, and what to do next.";
  bind_arrays(module);
  bind_comparisons(module);
  bind_timing(module);
  bind_isolation(module);
  bind_prove(module);
  bind_video(module);
  bind_devices(module);
  bind_test_reports(module);
}
