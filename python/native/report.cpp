#include "python.h"

namespace wick::python {
namespace {

// So that each overload finds the others.
struct Converter {
  Object operator()(std::string_view text) const { return to_python(text); }
  Object operator()(int64_t number) const { return owned(PyLong_FromLongLong(number)); }
  Object operator()(double number) const { return owned(PyFloat_FromDouble(number)); }
  Object operator()(std::chrono::nanoseconds time) const {
    return (*this)(std::chrono::duration<double>(time).count());
  }
  Object operator()(const Event& event) const {
    return tuple(event.what, event.where, event.hint, event.count, event.time);
  }
  Object operator()(const KernelSummary& kernel) const { return tuple(kernel.name, kernel.time); }
  Object operator()(const std::optional<Deviation>& error) const {
    return error ? tuple(error->largest, error->relative, error->cosine) : Object(Py_NewRef(Py_None));
  }
  Object operator()(const GraphSummary& graph) const {
    return tuple(graph.id, graph.operators, graph.runs, graph.guards, graph.kernels, graph.deviation);
  }

  template <class T>
  Object operator()(const std::vector<T>& items) const {
    Object list = owned(PyList_New(0));
    for (const T& item : items) {
      if (PyList_Append(list.get(), (*this)(item).get()) != 0) throw Raised();
    }
    return list;
  }

  template <class... Fields>
  [[nodiscard]] Object tuple(const Fields&... fields) const {
    return owned(PyTuple_Pack(sizeof...(fields), (*this)(fields).get()...));
  }
};

}  // namespace

Object to_python(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

Object to_python(const Stats& stats) {
  return Converter().tuple(stats.calls, stats.graph_runs, stats.reference_runs, stats.compiles, stats.recompiles,
                           stats.failed_compiles, stats.graph_breaks, stats.compiled_ops, stats.fallback_ops,
                           stats.kernel_launches, stats.memory_bytes, stats.compile_time);
}

Object to_python(const Report& report) {
  return Converter().tuple(report.fallbacks, report.breaks, report.recompiles, report.notes, report.graphs);
}

}  // namespace wick::python
