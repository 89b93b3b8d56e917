// What the files of the extension share. It needs only Python's own headers, and none of PyTorch's for Python.
#pragma once

// clang-format off: Python's header must come first.
#include <Python.h>
// clang-format on

#include <wick/report.h>

#include <memory>

namespace wick::python {

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Python's error is set.
class Raised : public std::exception {};

inline Object owned(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Object(object);
}

/// Calls a function without the interpreter's lock.
decltype(auto) without_gil(const auto& function) {
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> state(PyEval_SaveThread(), PyEval_RestoreThread);
  return function();
}

/// Has the library release the interpreter's lock, and name lines of Python. Frames under `folders` are skipped.
void become_host(std::vector<std::string> folders);

// As the fields of the classes in report.py.
Object to_python(const Stats& stats);
Object to_python(const Report& report);
Object to_python(std::string_view text);

}  // namespace wick::python
