#pragma once

#include <memory>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "core/matrix.hpp"

namespace policyfit::python {

namespace py = pybind11;

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;

/// A Python object that any thread may copy and destroy without the GIL.
using SharedObject = std::shared_ptr<const py::object>;

inline SharedObject share_object(py::object object) {
  return {new py::object(std::move(object)), [](py::object* pointer) {
            // Registered objectives outlive the interpreter.
            if (Py_IsInitialized() == 0) return;
            const py::gil_scoped_acquire gil;
            delete pointer;
          }};
}

inline std::vector<double> to_vector(const Array& array) {
  return {array.data(), array.data() + array.size()};
}

inline Matrix to_matrix(const Array& array, std::size_t columns) {
  if (array.ndim() != 2 || std::cmp_not_equal(array.shape(1), columns))
    throw py::value_error("expected an array of shape [rows, " + std::to_string(columns) + "]");
  Matrix matrix(array.shape(0), columns);
  std::copy_n(array.data(), array.size(), matrix.values.begin());
  return matrix;
}

inline Array to_array(std::span<const double> values) {
  return Array(std::ssize(values), values.data());
}

inline Array to_array(const Matrix& matrix) {
  return Array({matrix.rows, matrix.columns}, matrix.values.data());
}

/// Replaces invalid bytes, which text from a user's file may contain.
inline py::str decode_utf8(std::string_view bytes) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

void bind_environments(py::module_& module);

}  // namespace policyfit::python
