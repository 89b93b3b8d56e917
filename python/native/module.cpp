// The functions of _native.pyi. Tensors come as the addresses of their TensorImpls.
#include "python.h"
// After Python's header.
#include <wick/detail/call.h>
#include <wick/error.h>

#include <array>
#include <mutex>
#include <sstream>

namespace wick::python {
namespace {

constexpr const char* kCapsuleName = "wick.Function";

/// The library asks for them on any thread, and only the package can find them.
struct WeightList {
  std::mutex mutex;
  detail::Weights weights;
};

struct Handle {
  std::shared_ptr<WeightList> list = std::make_shared<WeightList>();
  std::shared_ptr<detail::Function> function;
};

template <class... Fields>
void parse(PyObject* arguments, const char* format, Fields*... fields) {
  if (PyArg_ParseTuple(arguments, format, fields...) == 0) throw Raised();
}

Handle& handle_in(PyObject* capsule) {
  void* handle = PyCapsule_GetPointer(capsule, kCapsuleName);
  if (handle == nullptr) throw Raised();
  return *static_cast<Handle*>(handle);
}

std::vector<at::Tensor> tensors_in(PyObject* addresses) {
  const Object items = owned(PySequence_Fast(addresses, "expected a list"));
  std::vector<at::Tensor> tensors;
  for (Py_ssize_t which = 0; which < PySequence_Fast_GET_SIZE(items.get()); ++which) {
    void* tensor = PyLong_AsVoidPtr(PySequence_Fast_GET_ITEM(items.get(), which));
    if (tensor == nullptr) throw Raised();
    tensors.emplace_back(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(
        static_cast<c10::TensorImpl*>(tensor)));
  }
  return tensors;
}

/// They stay in the list only until the library has taken them, so that it keeps no module alive.
void offer_weights(const Handle& handle, PyObject* parameters, PyObject* buffers) {
  detail::Weights weights{tensors_in(parameters), tensors_in(buffers)};
  const std::scoped_lock lock(handle.list->mutex);
  std::swap(handle.list->weights, weights);
}

Object none() { return Object(Py_NewRef(Py_None)); }

Object make(PyObject* arguments) {
  Options options;
  const char* name = nullptr;
  int dynamic = 0, backend = 0, precision = 0;  // NOLINT(readability-isolate-declaration)
  std::array<int, 5> flags{};
  PyObject* parameters = nullptr;
  PyObject* buffers = nullptr;
  parse(arguments, "siiiiipppppOO", &name, &dynamic, &backend, &precision, &options.recompile_limit,
        &options.max_graphs, flags.data(), &flags[1], &flags[2], &flags[3], &flags[4], &parameters, &buffers);
  options.name = name;
  options.dynamic = static_cast<Dynamic>(dynamic);
  options.backend = static_cast<Backend>(backend);
  options.precision = static_cast<Precision>(precision);
  std::tie(options.fullgraph, options.freeze_weights, options.verify, options.profile, options.background) =
      std::tuple_cat(flags);
  auto handle = std::make_unique<Handle>();
  offer_weights(*handle, parameters, buffers);
  handle->function = without_gil([&] {
    return detail::make_function(std::move(options), [list = handle->list] {
      const std::scoped_lock lock(list->mutex);
      return std::exchange(list->weights, {});
    });
  });
  Object capsule = owned(PyCapsule_New(handle.get(), kCapsuleName, [](PyObject* dying) {
    without_gil([dead = &handle_in(dying)] { delete dead; });  // It waits for its compile.
  }));
  static_cast<void>(handle.release());  // NOLINT(bugprone-unused-return-value): the capsule owns it
  return capsule;
}

Object call(PyObject* arguments) {
  std::array<PyObject*, 5> parts{};  // The function, the tensors, and a callable with its arguments and keywords.
  parse(arguments, "OOOO!O!", parts.data(), &parts[1], &parts[2], &PyTuple_Type, &parts[3], &PyDict_Type, &parts[4]);
  const std::vector<at::Tensor> tensors = tensors_in(parts[1]);
  detail::Call traced(*handle_in(parts[0]).function);
  for (const at::Tensor& tensor : tensors) traced.add_argument(tensor);
  if (Object result{PyObject_Call(parts[2], parts[3], parts[4])}) {
    traced.finish();
    return result;
  }
  // The work before the error still runs, and releasing its tensors may run Python.
  std::array<PyObject*, 3> error{};
  PyErr_Fetch(error.data(), &error[1], &error[2]);
  try {
    traced.finish_after_error();
  } catch (...) {
    for (PyObject* part : error) Py_XDECREF(part);
    throw;
  }
  PyErr_Restore(error[0], error[1], error[2]);
  throw Raised();
}

detail::Function& function_in(PyObject* arguments) {
  PyObject* capsule = nullptr;
  parse(arguments, "O", &capsule);
  return *handle_in(capsule).function;
}

Object stats(PyObject* arguments) { return to_python(detail::stats(function_in(arguments))); }

Object explain(PyObject* arguments) {
  const detail::Function& function = function_in(arguments);
  std::ostringstream text;
  std::ostringstream page;
  const Report report = without_gil([&] {
    Report found = detail::explain(function);
    text << found;
    write_html(page, found);
    return found;
  });
  return owned(PyTuple_Pack(3, to_python(report).get(), to_python(text.view()).get(), to_python(page.view()).get()));
}

template <void kControl(detail::Function&)>
Object control(PyObject* arguments) {
  without_gil([&function = function_in(arguments)] { kControl(function); });
  return none();
}

Object reset(PyObject* arguments) {
  std::array<PyObject*, 3> parts{};
  parse(arguments, "OOO", parts.data(), &parts[1], &parts[2]);
  const Handle& handle = handle_in(parts[0]);
  offer_weights(handle, parts[1], parts[2]);
  without_gil([&] { detail::reset(*handle.function); });
  return none();
}

Object eager(PyObject* arguments) {
  PyObject* callable = nullptr;
  parse(arguments, "O", &callable);
  const detail::EagerScope untraced;
  return owned(PyObject_CallNoArgs(callable));
}

Object start(PyObject* arguments) {
  std::array<const char*, 2> folders{};
  parse(arguments, "ss", folders.data(), &folders[1]);
  become_host({folders.begin(), folders.end()});
  return none();
}

template <Object kFunction(PyObject*)>
PyObject* guarded(PyObject* /*module*/, PyObject* arguments) {
  try {
    return kFunction(arguments).release();
  } catch (const Raised&) {  // NOLINT(bugprone-empty-catch): Python's error is set
  } catch (const c10::IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what_without_backtrace());
  } catch (const c10::Error& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what_without_backtrace());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

template <Object kFunction(PyObject*)>
constexpr PyMethodDef method(const char* name) {
  return {name, guarded<kFunction>, METH_VARARGS, nullptr};
}

}  // namespace
}  // namespace wick::python

PyMODINIT_FUNC PyInit__native() {  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
  using namespace wick::python;
  static std::array methods{method<start>("start"),
                            method<make>("make"),
                            method<call>("call"),
                            method<eager>("eager"),
                            method<stats>("stats"),
                            method<explain>("explain"),
                            method<reset>("reset"),
                            method<control<wick::detail::wait>>("wait"),
                            method<control<wick::detail::seal>>("seal"),
                            PyMethodDef{}};
  static PyModuleDef module{
      PyModuleDef_HEAD_INIT, "wick._native", nullptr, -1, methods.data(), nullptr, nullptr, nullptr, nullptr};
  return PyModule_Create(&module);
}
