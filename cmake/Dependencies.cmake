# LibTorch warns when it finds no libkineto. Only a static LibTorch needs that, and conda-forge ships none.
set(kineto_LIBRARY torch)
find_package(Torch REQUIRED)
find_package(absl REQUIRED)
find_package(spdlog REQUIRED)
find_package(cpptrace REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Asmjit.cmake)

# WICK_LIBRARY_DIRS is where the shared dependencies lie. It is the installed library's rpath, since
# INSTALL_RPATH_USE_LINK_PATH would leave out build/deps for being inside the source tree.
set(WICK_LIBRARY_DIRS "")
foreach(library IN ITEMS torch absl::strings spdlog::spdlog cpptrace::cpptrace)
  get_target_property(location ${library} LOCATION)
  cmake_path(GET location PARENT_PATH folder)
  list(APPEND WICK_LIBRARY_DIRS ${folder})
endforeach()
list(REMOVE_DUPLICATES WICK_LIBRARY_DIRS)
list(REMOVE_ITEM WICK_LIBRARY_DIRS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})

# Libraries from conda need the libstdc++ that lies beside them, which may be newer than the compiler's.
# WICK_RUNTIME_DIR is that folder, or empty. As a link directory it also reaches the rpath, which a raw -L would not.
set(WICK_RUNTIME_DIR "")
foreach(folder IN LISTS WICK_LIBRARY_DIRS)
  if(EXISTS ${folder}/libstdc++.so)
    set(WICK_RUNTIME_DIR ${folder})
    break()
  endif()
endforeach()

add_library(wick_abseil STATIC ${CMAKE_CURRENT_LIST_DIR}/abseil_debug.cpp)
target_link_libraries(wick_abseil PUBLIC
  absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::hash absl::inlined_vector
  absl::no_destructor absl::node_hash_map absl::node_hash_set absl::span absl::str_format absl::strings
  absl::synchronization)
wick_target_defaults(wick_abseil)
