# For a build by pip: finds the PyTorch that the package is for, and the sources of the bundled libraries.
find_package(Python REQUIRED COMPONENTS Interpreter)
# pip hides the installed packages from a build through PYTHONPATH, which -E ignores.
execute_process(COMMAND ${Python_EXECUTABLE} -E -c
    "import importlib.util, os, sys; print(os.path.dirname(importlib.util.find_spec('torch').origin), sys.base_prefix, sep=';')"
  OUTPUT_VARIABLE torch_prefixes OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "wick is built for the PyTorch that is installed, and ${Python_EXECUTABLE} has none. Install it first.")
endif()
# conda-forge keeps LibTorch beside the Python package, not inside it.
find_path(Torch_DIR TorchConfig.cmake PATHS ${torch_prefixes} PATH_SUFFIXES share/cmake/Torch NO_DEFAULT_PATH REQUIRED)

if(NOT WICK_SOURCES_DIR)
  set(WICK_SOURCES_DIR ${PROJECT_BINARY_DIR}/sources CACHE PATH "" FORCE)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/debian_sources.sh ${WICK_SOURCES_DIR})
endif()
