// Python's arrays as the library's, through DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include "twinproof/prove.h"

namespace twinproof::python {

/// Returns the Python object that an array was made from.
nanobind::object object_of(const Array& array);

void bind_arrays(nanobind::module_& module);
void bind_prove(nanobind::module_& module);

}  // namespace twinproof::python
