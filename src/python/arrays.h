// Python's arrays as the library's, through DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include "twinproof/prove.h"

namespace twinproof::python {

/// Returns the Python object that an array was made from.
nanobind::object object_of(const Array& array);

/// Returns the subject that calls the methods of python/twinproof/subject.py.
std::unique_ptr<Subject> subject_of(nanobind::object subject);

void bind_arrays(nanobind::module_& module);
void bind_prove(nanobind::module_& module);
void bind_timing(nanobind::module_& module);
void bind_video(nanobind::module_& module);
void bind_isolation(nanobind::module_& module);

}  // namespace twinproof::python
