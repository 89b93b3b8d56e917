# The libraries of wick-bench, the examples, the benchmark and the tests.

# These two are part of the installed wick-bench, so their licences must come along.
wick_fetch(CLI11 2.4.1
  URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.1.tar.gz
  URL_HASH SHA256=73b7ec52261ce8fe980a29df6b4ceb66243bb0b779451dbd3d014cfec9fdbb58)
wick_bundle(CLI11 TERMS LICENSE INCLUDE include)

wick_fetch(json 3.11.3
  URL https://github.com/nlohmann/json/archive/refs/tags/v3.11.3.tar.gz
  URL_HASH SHA256=0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406)
wick_bundle(json TERMS LICENSE.MIT INCLUDE single_include)

if(NOT WICK_BUILD_EXAMPLES AND NOT WICK_BUILD_TESTS)
  return()
endif()

# The rest are fetched only if they are not installed.
find_package(utf8proc 2.9 QUIET)
if(NOT TARGET utf8proc::utf8proc)
  wick_fetch(utf8proc 2.9.0
    URL https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.9.0.tar.gz
    URL_HASH SHA256=18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1)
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
    URL https://github.com/yhirose/cpp-httplib/archive/refs/tags/v0.41.0.tar.gz
    URL_HASH SHA256=6d38a6b74ea33ac3133b8352f2b55b557c1d42f36e1ed0c01f852e3218329d39)
endif()
add_library(wick_httplib INTERFACE IMPORTED)
target_include_directories(wick_httplib INTERFACE ${httplib_source})

if(NOT WICK_BUILD_TESTS)
  return()
endif()

find_package(Catch2 3.7.1 QUIET)
if(NOT TARGET Catch2::Catch2WithMain)
  wick_fetch(Catch2 3.7.1
    URL https://github.com/catchorg/Catch2/archive/refs/tags/v3.7.1.tar.gz
    URL_HASH SHA256=c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c)
  add_subdirectory(${Catch2_source} Catch2 EXCLUDE_FROM_ALL SYSTEM)
  set_target_properties(Catch2 PROPERTIES CXX_STANDARD 20 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_target_properties(Catch2 Catch2WithMain PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
