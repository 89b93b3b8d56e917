#include "python.h"
// After Python's header.
#include <wick/detail/host.h>

#include <algorithm>

namespace wick::python {
namespace {

std::vector<std::string>& skipped_folders() {
  static auto* folders = new std::vector<std::string>;
  return *folders;
}

std::string_view text_of(PyObject* string) {
  const char* text = PyUnicode_AsUTF8(string);
  if (text == nullptr) PyErr_Clear();  // The name of a file need not be text.
  return text != nullptr ? text : "?";
}

std::string innermost_line() {
  for (Object frame(reinterpret_cast<PyObject*>(PyThreadState_GetFrame(PyThreadState_Get()))); frame != nullptr;) {
    auto* current = reinterpret_cast<PyFrameObject*>(frame.get());
    PyCodeObject* code = PyFrame_GetCode(current);
    const Object code_owner(reinterpret_cast<PyObject*>(code));
    const std::string_view file = text_of(code->co_filename);
    if (std::ranges::none_of(skipped_folders(), [&](const std::string& folder) { return file.starts_with(folder); })) {
      return std::string(file.substr(file.rfind('/') + 1)) + ":" + std::to_string(PyFrame_GetLineNumber(current)) +
             " (" + std::string(text_of(code->co_name)) + ")";
    }
    frame.reset(reinterpret_cast<PyObject*>(PyFrame_GetBack(current)));
  }
  return "the compiled function";
}

bool is_pythons_thread() { return Py_IsInitialized() != 0 && PyGILState_GetThisThreadState() != nullptr; }

std::string find_line() {
  if (!is_pythons_thread()) return "";
  PyGILState_STATE state = PyGILState_Ensure();
  const auto release = [](const PyGILState_STATE* held) { PyGILState_Release(*held); };
  const std::unique_ptr<PyGILState_STATE, decltype(release)> held(&state);
  return innermost_line();
}

constexpr detail::Host kPython{
    .unlock = []() -> void* { return is_pythons_thread() && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr; },
    .relock = [](void* state) { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); },
    .call_site = find_line};

}  // namespace

void become_host(std::vector<std::string> folders) {
  skipped_folders() = std::move(folders);
  detail::set_host(kPython);
}

}  // namespace wick::python
