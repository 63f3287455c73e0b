// twinproof::prove for a subject that is written in Python (python/twinproof/subject.py).
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.h"
#include "twinproof/isolation.h"

namespace twinproof::python {
namespace {

namespace nb = nanobind;

nb::list objects_of(std::span<const Array> arrays) {
  nb::list objects;
  for (const Array& array : arrays) objects.append(object_of(array));
  return objects;
}

class PythonSubject final : public Subject {
 public:
  explicit PythonSubject(nb::object subject) : subject_(std::move(subject)) {}

  Array allocate(const Blank& blank) override { return nb::cast<Array>(ask("allocate", blank)); }

  std::vector<Result> call(const Call& call, std::span<const Array> arguments) override {
    std::vector<Result> results;
    for (auto& [name, array] :
         nb::cast<std::vector<std::pair<std::string, Array>>>(ask("call", call, objects_of(arguments))))
      results.push_back({std::move(name), std::move(array)});
    return results;
  }

  void note_change(const Array& array) override { ask("note_change", object_of(array)); }

  std::vector<Array> new_arguments() override { return nb::cast<std::vector<Array>>(ask("new_arguments")); }
  std::vector<Held> held(Call::Callee callee) override {
    return nb::cast<std::vector<Held>>(ask("held", callee));
  }
  void multiply(const Array& left, const Array& right) override {
    ask("multiply", object_of(left), object_of(right));
  }

  bool has_views() const override { return nb::cast<bool>(subject_.attr("has_views")); }
  bool can_guard() const override { return nb::cast<bool>(subject_.attr("can_intercept")); }
  bool can_disturb() const override { return can_guard(); }
  Products products() const override { return nb::cast<Products>(subject_.attr("products")); }

 private:
  /// A method returns a CallFailed rather than raise it, so that no traceback keeps its arrays alive.
  template <class... Arguments>
  nb::object ask(const char* method, const Arguments&... arguments) const {
    nb::object answer = subject_.attr(method)(nb::cast(arguments, nb::rv_policy::copy)...);
    if (nb::isinstance<CallFailed>(answer)) throw nb::cast<CallFailed>(answer);
    return answer;
  }

  nb::object subject_;
};

}  // namespace

std::unique_ptr<Subject> subject_of(nb::object subject) {
  return std::make_unique<PythonSubject>(std::move(subject));
}

void bind_prove(nb::module_& module) {
  nb::enum_<Products>(module, "Products")
      .value("UNKNOWN", Products::kUnknown)
      .value("NONE", Products::kNone)
      .value("OF_ARGUMENTS", Products::kOfArguments)
      .value("CHAINED", Products::kChained);
  nb::enum_<Argument::Role>(module, "Role")
      .value("FREE", Argument::Role::kFree)
      .value("FIXED", Argument::Role::kFixed)
      .value("GRADIENT", Argument::Role::kGradient);
  nb::enum_<Call::Callee>(module, "Callee")
      .value("TWIN", Call::Callee::kTwin)
      .value("REFERENCE", Call::Callee::kReference)
      .value("TRUTH", Call::Callee::kTruth)
      .value("ALSO_RIGHT", Call::Callee::kAlsoRight);
  nb::class_<CallFailed>(module, "CallFailed").def(nb::init<const std::string&, bool>());
  nb::class_<Argument>(module, "Argument").def(nb::init<std::string, Array, Argument::Role, bool>());
  nb::class_<Call>(module, "Call")
      .def_ro("callee", &Call::callee)
      .def_ro("which", &Call::which)
      .def_ro("allocate", &Call::allocate)
      .def_ro("disturbance", &Call::disturbance)
      .def_ro("extra_disturbance", &Call::extra_disturbance)
      .def_ro("least_step", &Call::least_step)
      .def_ro("seed", &Call::seed)
      .def_prop_ro("is_timed", [](const Call& call) { return call.timer != nullptr; })
      .def("run", [](const Call& call, const nb::callable& function) {
        nb::object result;
        const auto invoke = [&] { result = function(); };
        call.timer ? call.timer(invoke) : invoke();
        return result;
      });
  nb::class_<Held>(module, "Held").def(nb::init<Array, bool>());
  using Names = std::vector<std::string>;
  nb::class_<ProofOptions>(module, "ProofOptions")
      .def(nb::init<uint64_t, std::string, size_t, bool, Names, Names>())
      .def_rw("timing", &ProofOptions::timing)
      .def_rw("process", &ProofOptions::process)
      .def_rw("reference_process", &ProofOptions::reference_process);
  nb::class_<Proof>(module, "Proof")
      .def_ro("report", &Proof::report)
      .def_ro("text", &Proof::text)
      .def_ro("probes", &Proof::probes)
      .def_ro("failed_probe", &Proof::failed_probe)
      .def_ro("causes", &Proof::causes)
      .def_ro("notes", &Proof::notes)
      .def_ro("timing", &Proof::timing)
      .def_prop_ro("failing_arguments",
                   [](const Proof& proof) { return objects_of(proof.failing_arguments); });
  module.def("prove", [](nb::object subject, const std::vector<Argument>& arguments,
                         const ProofOptions& options, OpenDevices& devices) {
    PythonSubject adapter(std::move(subject));
    return prove(adapter, arguments, options, devices);
  });
}

}  // namespace twinproof::python
