# The libraries inside libwick. Each is built from a pinned source with its symbols hidden, under a target name of
# wick's own, so that a host may use other versions of them, in its process and in its CMake project.

# wick_bundle(NAME TERMS file [INCLUDE folder...] [SOURCES pattern...] [APART file...]), with paths inside the library's
# source. The sources build several times as fast as one unit. Those APART would clash with the others there.
function(wick_bundle name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "TERMS;EXCEPT" "SOURCES;INCLUDE;APART")
  foreach(paths IN ITEMS library_SOURCES library_INCLUDE library_APART)
    list(TRANSFORM ${paths} PREPEND ${${name}_source}/)
  endforeach()
  install(FILES ${${name}_source}/${library_TERMS} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/wick/licenses
    RENAME ${name}.txt)
  if(NOT library_SOURCES)
    add_library(wick_${name} INTERFACE)
    target_include_directories(wick_${name} SYSTEM INTERFACE ${library_INCLUDE})
    return()
  endif()
  file(GLOB sources ${library_SOURCES})
  if(library_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/(${library_EXCEPT})\\.c+$")
  endif()
  add_library(wick_${name} STATIC ${sources})
  target_include_directories(wick_${name} SYSTEM PUBLIC ${library_INCLUDE})
  target_compile_options(wick_${name} PRIVATE -w -fno-fast-math)
  set_target_properties(wick_${name} PROPERTIES CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_property(SOURCE ${library_APART} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  wick_hide_symbols(wick_${name})
endfunction()

wick_fetch(asmjit 5b5b0b3
  UPSTREAM https://github.com/asmjit/asmjit/archive/5b5b0b3.tar.gz
  DEBIAN a/asmjit/asmjit_0.0~git20221210.5b5b0b3.orig.tar.xz
  FILES LICENSE.md src/asmjit/
  SHA256 8485e15d174610a91c29fac133a73d198b33ac7aa132561e71a1bf59b1c9d4be)
wick_bundle(asmjit TERMS LICENSE.md SOURCES src/asmjit/core/*.cpp src/asmjit/x86/*.cpp INCLUDE src)
# Not ASMJIT_NO_FOREIGN, which would drop the x86 backend on an Arm host.
target_compile_definitions(wick_asmjit PUBLIC ASMJIT_STATIC ASMJIT_NO_AARCH32 ASMJIT_NO_AARCH64)
target_link_libraries(wick_asmjit PRIVATE pthread rt)
set_target_properties(wick_asmjit PROPERTIES CXX_STANDARD 17)

wick_fetch(abseil 20240722.0
  UPSTREAM https://github.com/abseil/abseil-cpp/archive/20240722.0.tar.gz
  DEBIAN a/abseil/abseil_20240722.0.orig.tar.gz
  FILES LICENSE absl/
  EXCEPT "test|benchmark|fuzz|cord.*\\.cc|print_hash_of|^absl/(flags|random|status)/"
  SHA256 2b3d30a08476e8b36ff9310d888dbda4a29c98cede01c080baf5df964ecdaa29)
wick_bundle(abseil TERMS LICENSE INCLUDE . SOURCES
  absl/base/internal/*.cc absl/container/internal/*.cc absl/hash/internal/*.cc absl/numeric/*.cc
  absl/debugging/stacktrace.cc absl/debugging/symbolize.cc absl/debugging/internal/*.cc
  absl/strings/*.cc absl/strings/internal/*.cc absl/strings/internal/str_format/*.cc
  absl/synchronization/mutex.cc absl/synchronization/internal/*.cc absl/time/clock.cc absl/time/duration.cc
  absl/time/time.cc absl/time/internal/cctz/src/*.cc
  APART absl/base/internal/poison.cc absl/debugging/internal/utf8_for_code_point.cc absl/strings/numbers.cc
  absl/time/internal/cctz/src/time_zone_posix.cc)
target_link_libraries(wick_abseil PRIVATE pthread)
wick_sanitize(wick_abseil)  # Its tables and mutexes tell the sanitizers what they do.

wick_fetch(cpuinfo 39ea79a
  UPSTREAM https://github.com/pytorch/cpuinfo/archive/39ea79a3c132f4e678695c579ea9353d2bd29968.tar.gz
  DEBIAN c/cpuinfo/cpuinfo_0.0~git20250327.39ea79a.orig.tar.xz
  FILES LICENSE include/ src/
  SHA256 ae14d0895355f9ff00e8cf8334a02913d20d076b49be0f76780f9454ba8ddaeb)
set(cpuinfo_x86_64 src/x86/*.c src/x86/cache/*.c src/x86/linux/*.c)
set(cpuinfo_aarch64 src/arm/*.c src/arm/linux/*.c)
wick_bundle(cpuinfo TERMS LICENSE INCLUDE include
  SOURCES src/*.c src/linux/*.c ${cpuinfo_${CMAKE_SYSTEM_PROCESSOR}} EXCEPT "mock[a-z]*|aarch32-isa|tlb")
set_target_properties(wick_cpuinfo PROPERTIES UNITY_BUILD OFF)
target_include_directories(wick_cpuinfo PRIVATE ${cpuinfo_source}/src)
target_compile_definitions(wick_cpuinfo PRIVATE _GNU_SOURCE CPUINFO_LOG_LEVEL=0)

wick_fetch(fmt 10.1.1
  UPSTREAM https://github.com/fmtlib/fmt/archive/10.1.1.tar.gz
  DEBIAN f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
  FILES LICENSE.rst include/
  SHA256 8bbd316e98b33a1147eceb14dffec21b985ce3f90ed6a840cf1eb4251e660ead)
wick_bundle(fmt TERMS LICENSE.rst INCLUDE include)
# Recent Clangs reject its checks of format strings.
target_compile_definitions(wick_fmt INTERFACE FMT_HEADER_ONLY FMT_CONSTEVAL=)

wick_fetch(spdlog 1.15.2
  UPSTREAM https://github.com/gabime/spdlog/archive/v1.15.2.tar.gz
  DEBIAN s/spdlog/spdlog_1.15.2+ds.orig.tar.xz
  FILES LICENSE include/
  EXCEPT /bundled/
  SHA256 131aaeb689f1509eaaaefb58d37e9df705ba7e2240b203b1416016786c5db3a1)
wick_bundle(spdlog TERMS LICENSE INCLUDE include)
target_compile_definitions(wick_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
target_link_libraries(wick_spdlog INTERFACE wick_fmt)

wick_fetch(libdwarf 0.11.1
  UPSTREAM https://github.com/davea42/libdwarf-code/archive/909af3e46b68335df6c4a901ddd256ffa0d193d2.tar.gz
  DEBIAN d/dwarfutils/dwarfutils_0.11.1.orig.tar.gz
  FILES src/lib/libdwarf/
  SHA256 fc543cd870a60caa8833211caa223a12fd90a283d368a2dd88fe50c4cf3414e0)
wick_bundle(libdwarf TERMS src/lib/libdwarf/LGPL.txt SOURCES src/lib/libdwarf/*.c INCLUDE src/lib/libdwarf)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/libdwarf/config.h CONTENT "#define PACKAGE_VERSION \"0.11.1\"\n")
set_target_properties(wick_libdwarf PROPERTIES UNITY_BUILD OFF)
target_include_directories(wick_libdwarf PRIVATE ${PROJECT_BINARY_DIR}/libdwarf)
target_compile_definitions(wick_libdwarf PUBLIC LIBDWARF_STATIC PRIVATE HAVE_FCNTL_H HAVE_STDINT_H HAVE_UNISTD_H)

wick_fetch(cpptrace 1.0.4
  UPSTREAM https://github.com/jeremy-rifkin/cpptrace/archive/v1.0.4.tar.gz
  DEBIAN c/cpptrace/cpptrace_1.0.4.orig.tar.gz
  FILES LICENSE include/ src/
  SHA256 8084994dbb055731287b4a5f42552376e32830e0d86965ea21b56a6766e0e592)
wick_bundle(cpptrace TERMS LICENSE INCLUDE include SOURCES src/*.cpp src/*/*.cpp src/*/*/*.cpp
  APART src/platform/memory_mapping.cpp)
target_include_directories(wick_cpptrace PRIVATE ${cpptrace_source}/src)
target_compile_definitions(wick_cpptrace PUBLIC CPPTRACE_STATIC_DEFINE PRIVATE HAS_ATTRIBUTE_PACKED CPPTRACE_HAS_DLADDR1
  CPPTRACE_DEMANGLE_WITH_CXXABI CPPTRACE_GET_SYMBOLS_WITH_LIBDWARF CPPTRACE_UNWIND_WITH_NOTHING)
target_link_libraries(wick_cpptrace PRIVATE wick_libdwarf ${CMAKE_DL_LIBS})
set_target_properties(wick_cpptrace PROPERTIES CXX_STANDARD 17)
