// The options and results of a timing, and the twin's process of python/twinproof/judge.py.
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.h"
#include "twinproof/isolation.h"

namespace twinproof::python {
namespace {

namespace nb = nanobind;

/// The host's `answer` returns a text, or the CallFailed that says why the twin has failed.
class PythonHost final : public TwinHost {
 public:
  explicit PythonHost(nb::object host) : host_(std::move(host)) {}

  std::string answer(const std::string& request) override {
    const nb::object answer = host_.attr("answer")(request);
    if (nb::isinstance<CallFailed>(answer)) throw TwinFailed(nb::cast<CallFailed&>(answer).what());
    return nb::cast<std::string>(answer);
  }

  Subject& subject() override {
    if (!subject_) subject_ = subject_of(host_.attr("subject"));
    return *subject_;
  }

 private:
  nb::object host_;
  std::unique_ptr<Subject> subject_;
};

}  // namespace

void bind_timing(nb::module_& module) {
  nb::class_<TimingOptions>(module, "TimingOptions")
      .def(nb::init<bool, double, double, double, double, std::string>());
  nb::class_<Interval>(module, "Interval")
      .def_ro("median", &Interval::median)
      .def_ro("low", &Interval::low)
      .def_ro("high", &Interval::high);
  nb::class_<KernelTime>(module, "KernelTime")
      .def_ro("name", &KernelTime::name)
      .def_ro("seconds", &KernelTime::seconds)
      .def_ro("launches", &KernelTime::launches);
  nb::class_<CallTime>(module, "CallTime")
      .def_ro("seconds", &CallTime::seconds)
      .def_ro("host_seconds", &CallTime::host_seconds)
      .def_ro("elapsed_seconds", &CallTime::elapsed_seconds)
      .def_ro("hertz", &CallTime::hertz)
      .def_ro("kernels", &CallTime::kernels)
      .def_ro("samples", &CallTime::samples);
  nb::class_<Timing>(module, "Timing")
      .def_ro("unresolved", &Timing::unresolved)
      .def_ro("twin", &Timing::twin)
      .def_ro("reference", &Timing::reference)
      .def_ro("speedup", &Timing::speedup)
      .def_ro("verdict", &Timing::verdict)
      .def_ro("method", &Timing::method)
      .def_ro("bytes_per_second", &Timing::bytes_per_second)
      .def_ro("bandwidth_share", &Timing::bandwidth_share)
      .def_ro("flops_per_second", &Timing::flops_per_second)
      .def_ro("arithmetic_share", &Timing::arithmetic_share)
      .def_ro("notes", &Timing::notes)
      .def_ro("text", &Timing::text)
      .def_ro("record", &Timing::record);
}

void bind_isolation(nb::module_& module) {
  const nb::exception<TwinFailed> failed(module, "TwinFailed", module.attr("Error"));
  nb::class_<TwinProcess>(module, "TwinProcess")
      .def("__init__",
           [](TwinProcess* self, const std::function<int()>& fork, nb::object host) {
             PythonHost adapter(std::move(host));  // The copies of this process never leave the constructor.
             new (self) TwinProcess(fork, adapter);
           })
      .def(
          "start",
          [](TwinProcess& process, double seconds, uint64_t bytes, OpenDevices& devices) {
            process.start({seconds, bytes}, devices);
          },
          nb::keep_alive<1, 4>())
      .def("end", &TwinProcess::end)
      .def("post", &TwinProcess::post)
      .def("reply", &TwinProcess::reply);
}

}  // namespace twinproof::python
