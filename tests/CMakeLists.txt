# Tests spend longer compiling than running. Debug builds keep their own flags.
add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-O1;-g1>")

# scripts/test has PyTorch export them. Tests that need them are skipped if they are not there.
set(wick_test_models ${PROJECT_SOURCE_DIR}/build/test-models)

add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh ${PROJECT_SOURCE_DIR})

# The folders are those of src. In each, the files named *_unit.cpp need no LibTorch.
file(GLOB unit_test_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */*_unit.cpp)
add_executable(wick_unit_tests ${unit_test_sources})
target_include_directories(wick_unit_tests PRIVATE .)
target_link_libraries(wick_unit_tests PRIVATE wick_compiler Catch2::Catch2WithMain)
wick_target_defaults(wick_unit_tests)
wick_unity_groups(wick_unit_tests ops|matrix|schedule|fuzz ir|symbolic|support)
add_test(NAME unit COMMAND wick_unit_tests --rng-seed 1)

# Catch2, for tests that use LibTorch.
add_library(wick_test_main INTERFACE)
target_link_libraries(wick_test_main INTERFACE Catch2::Catch2WithMain)
target_compile_options(wick_test_main INTERFACE -include ${CMAKE_CURRENT_SOURCE_DIR}/helpers/prelude.h)

set(WICK_TEST_FILES "*/*.cpp" CACHE STRING "The files of wick_tests, as a list of patterns")
file(GLOB test_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${WICK_TEST_FILES} helpers/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "_unit\\.cpp$|^(accuracy|fuzz|package)/")
add_executable(wick_tests ${test_sources})
target_include_directories(wick_tests PRIVATE . ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(wick_tests PRIVATE wick::wick correlation wick_test_main)
wick_target_defaults(wick_tests)
wick_unity_groups(wick_tests api|report|journal|decompose|examples trace|watch|guard compile|weights|schedule|x86
  ops|matrix|helpers pt2|script|cache)
target_compile_definitions(wick_tests PRIVATE WICK_OPERATORS_PAGE="${PROJECT_SOURCE_DIR}/docs/operators.md"
  WICK_TEST_MODELS="${wick_test_models}")

# LibTorch is slow to load, so one process runs every test case.
foreach(isa IN ITEMS avx2 avx512 none)
  add_test(NAME wick.${isa} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_isa.sh ${isa} $<TARGET_FILE:wick_tests>)
  set_tests_properties(wick.${isa} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

if(WICK_BUILD_BENCHMARKS)
  add_test(NAME benchmark.output COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_output.sh $<TARGET_FILE:wick_benchmark>)
endif()

foreach(folder IN ITEMS accuracy fuzz package compile/allocation compile/owned examples/minilm examples/gpt2 examples/llama
    examples/server tools/wick-bench)
  add_subdirectory(${folder})
endforeach()
if(WICK_BUILD_PYTHON)
  add_subdirectory(python)
endif()
