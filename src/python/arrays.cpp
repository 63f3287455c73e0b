#include "python/arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace twinproof::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Exported = nb::ndarray<nb::ro>;

struct Holder {
  nb::object object;
  Exported exported;
};

ElementType type_of(nb::dlpack::dtype type) {
  using enum ElementType;
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(type.code);
  const int width = type.bits == 8 ? 0 : type.bits == 16 ? 1 : type.bits == 32 ? 2 : type.bits == 64 ? 3 : -1;
  if (type.lanes == 1 && width >= 0) {
    if (code == Code::Int) return static_cast<ElementType>(static_cast<int>(kInt8) + width);
    if (code == Code::UInt) return static_cast<ElementType>(static_cast<int>(kUint8) + width);
    if (code == Code::Float && width > 0) return width == 1 ? kFp16 : width == 2 ? kFp32 : kFp64;
    if (code == Code::Bfloat && width == 1) return kBf16;
    if (code == Code::Bool && width == 0) return kBool;
  }
  throw Error("twinproof cannot read elements of DLPack's type " + std::to_string(type.code) + " with " +
              std::to_string(type.bits) + " bits");
}

DeviceRef device_of(const Exported& exported, std::optional<uintptr_t> stream) {
  const int type = exported.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value ||
      type == nb::device::rocm_host::value)
    return {};
  const bool is_cuda = type == nb::device::cuda::value || type == nb::device::cuda_managed::value;
  if (!is_cuda && type != nb::device::rocm::value)
    throw Error("twinproof cannot read memory of DLPack's device type " + std::to_string(type) +
                "; copy the array to the host");
  DeviceRef device{is_cuda ? "cuda" : "hip", exported.device_id()};
  if (stream) device.stream = reinterpret_cast<void*>(*stream);  // NOLINT(performance-no-int-to-ptr)
  return device;
}

Array array_of(nb::object object, const Exported& exported, std::optional<ElementType> type,
               std::optional<uintptr_t> stream) {
  nb::dlpack::dtype element = exported.dtype();
  const bool is_complex = element.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Complex);
  if (is_complex)
    element = {static_cast<uint8_t>(nb::dlpack::dtype_code::Float), static_cast<uint8_t>(element.bits / 2),
               element.lanes};
  TensorView view(exported.data(), type ? *type : type_of(element), {});
  view.is_complex = is_complex;
  for (size_t axis = 0; axis < exported.ndim(); ++axis) {
    view.shape.push_back(static_cast<int64_t>(exported.shape(axis)));
    view.strides.push_back(exported.stride(axis) * (is_complex ? 2 : 1));
  }
  if (is_complex) {
    view.shape.push_back(2);
    view.strides.push_back(1);
  }
  return {view.on(device_of(exported, stream)),
          std::make_shared<Holder>(Holder{std::move(object), exported})};
}

}  // namespace

nb::object object_of(const Array& array) { return static_cast<const Holder*>(array.owner.get())->object; }

void bind_arrays(nb::module_& module) {
  using enum ElementType;
  // The names are those that NumPy, PyTorch and JAX share.
  nb::enum_<ElementType> types(module, "ElementType");
  for (const auto& [name, type] :
       std::initializer_list<std::pair<const char*, ElementType>>{{"float64", kFp64},
                                                                  {"float32", kFp32},
                                                                  {"float16", kFp16},
                                                                  {"bfloat16", kBf16},
                                                                  {"float8_e4m3fn", kFp8E4m3},
                                                                  {"float8_e5m2", kFp8E5m2},
                                                                  {"float8_e4m3fnuz", kFp8E4m3Fnuz},
                                                                  {"float8_e5m2fnuz", kFp8E5m2Fnuz},
                                                                  {"int8", kInt8},
                                                                  {"int16", kInt16},
                                                                  {"int32", kInt32},
                                                                  {"int64", kInt64},
                                                                  {"uint8", kUint8},
                                                                  {"uint16", kUint16},
                                                                  {"uint32", kUint32},
                                                                  {"uint64", kUint64},
                                                                  {"bool", kBool}})
    types.value(name, type);

  nb::class_<Array>(module, "Array")
      .def(
          "__init__",
          [](Array* self, nb::object object, const Exported& exported, std::optional<ElementType> type,
             std::optional<uintptr_t> stream) {
            new (self) Array(array_of(std::move(object), exported, type, stream));
          },
          "object"_a.none(), "exported"_a.noconvert(), "type"_a = nb::none(), "stream"_a = nb::none())
      .def_prop_ro("object", object_of)
      .def_prop_ro("backend", [](const Array& array) { return array.view.device.backend; })
      .def_prop_ro("index", [](const Array& array) { return array.view.device.index; });

  nb::class_<Blank>(module, "Blank")
      .def("__init__",
           [](Blank* self, ElementType type, std::vector<int64_t> shape, std::vector<int64_t> strides,
              std::string backend, int index) {
             new (self) Blank{type, std::move(shape), std::move(strides), 0, 0, {std::move(backend), index}};
           })
      .def_ro("type", &Blank::type)
      .def_ro("shape", &Blank::shape)
      .def_ro("strides", &Blank::strides)
      .def_ro("offset", &Blank::offset)
      .def_ro("length", &Blank::length)
      .def_ro("is_complex", &Blank::is_complex)
      .def_prop_ro("backend", [](const Blank& blank) { return blank.device.backend; })
      .def_prop_ro("index", [](const Blank& blank) { return blank.device.index; });
}

}  // namespace twinproof::python
