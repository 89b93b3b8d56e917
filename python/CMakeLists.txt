find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

Python_add_library(wick_python MODULE WITH_SOABI native/host.cpp native/module.cpp native/report.cpp)
target_link_libraries(wick_python PRIVATE wick::wick)
wick_target_defaults(wick_python)
wick_hide_symbols(wick_python)
# With the sources beside it, the build folder's python serves as PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/wick)
set_target_properties(wick_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/wick wick/*.py)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/wick/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  # A wheel has no links, and PyTorch has loaded its own libraries before this one.
  set_target_properties(wick PROPERTIES INSTALL_RPATH "")
  set_property(TARGET wick PROPERTY VERSION)
  set_property(TARGET wick PROPERTY SOVERSION)
  install(TARGETS wick wick_python DESTINATION wick COMPONENT python)
endif()
