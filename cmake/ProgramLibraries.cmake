# The libraries of wick-bench, the examples, the benchmark and the tests.

# These two are part of the installed wick-bench, so their licences must come along.
wick_fetch(CLI11 2.4.1
  UPSTREAM https://github.com/CLIUtils/CLI11/archive/v2.4.1.tar.gz
  DEBIAN c/cli11/cli11_2.4.1+ds.orig.tar.xz
  FILES LICENSE include/
  SHA256 c76c80f8b58b9cb88a272c92e1ab8b6af3c5fb61b1540f4a715be23dc8d2297a)
wick_bundle(CLI11 TERMS LICENSE INCLUDE include)

wick_fetch(json 3.11.3
  UPSTREAM https://github.com/nlohmann/json/archive/v3.11.3.tar.gz
  DEBIAN n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
  FILES LICENSE.MIT single_include/
  SHA256 4efcebeb9ef1711fef0a3258fdd87326eacef6491cbec743bd10c130f84b6cbe)
wick_bundle(json TERMS LICENSE.MIT INCLUDE single_include)

if(NOT WICK_BUILD_EXAMPLES AND NOT WICK_BUILD_TESTS)
  return()
endif()

# The rest are fetched only if they are not installed.
find_package(utf8proc 2.9 QUIET)
if(NOT TARGET utf8proc::utf8proc)
  wick_fetch(utf8proc 2.9.0
    UPSTREAM https://github.com/JuliaStrings/utf8proc/archive/v2.9.0.tar.gz
    DEBIAN u/utf8proc/utf8proc_2.9.0.orig.tar.gz
    FILES LICENSE.md utf8proc
    SHA256 25438c58399d34b30194a4713c49a243e05b7e1f684a3ea8c5d9023817f8b0f5)
  add_library(wick_utf8proc STATIC ${utf8proc_source}/utf8proc.c)
  target_include_directories(wick_utf8proc SYSTEM PUBLIC ${utf8proc_source})
  target_compile_definitions(wick_utf8proc PUBLIC UTF8PROC_STATIC)
  set_target_properties(wick_utf8proc PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_library(utf8proc::utf8proc ALIAS wick_utf8proc)
endif()

# Only the header: cpp-httplib's CMake package would bring in TLS and compression, which are a proxy's job here.
find_path(httplib_source httplib.h NO_CACHE)
set(httplib_version 0)
if(httplib_source)
  file(STRINGS ${httplib_source}/httplib.h version_line REGEX "define CPPHTTPLIB_VERSION \"")
  string(REGEX MATCH "[0-9.]+" httplib_version "${version_line}")
endif()
if(NOT httplib_version VERSION_GREATER_EQUAL 0.41)
  wick_fetch(httplib 0.41.0
    UPSTREAM https://github.com/yhirose/cpp-httplib/archive/v0.41.0.tar.gz
    DEBIAN c/cpp-httplib/cpp-httplib_0.41.0+ds.orig.tar.xz
    FILES LICENSE httplib.h
    SHA256 37a1b24a10284aaa0f4cea598067225e412ddaa9d0cdd2357836f61132dcedfb)
endif()
add_library(wick_httplib INTERFACE IMPORTED)
target_include_directories(wick_httplib INTERFACE ${httplib_source})

if(NOT WICK_BUILD_TESTS)
  return()
endif()

find_package(Catch2 3.7.1 QUIET)
if(NOT TARGET Catch2::Catch2WithMain)
  wick_fetch(Catch2 3.7.1
    UPSTREAM https://github.com/catchorg/Catch2/archive/v3.7.1.tar.gz
    DEBIAN c/catch2/catch2_3.7.1.orig.tar.gz
    FILES LICENSE.txt CMakeLists.txt CMake/ src/
    SHA256 918453491de75c7a09a6d45f6674a8b542e4ca7b7f2d3c9df6d6e90f29cef297)
  add_subdirectory(${Catch2_source} Catch2 EXCLUDE_FROM_ALL SYSTEM)
  set_target_properties(Catch2 PROPERTIES CXX_STANDARD 20 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_target_properties(Catch2 Catch2WithMain PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
