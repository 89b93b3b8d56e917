# Tests spend longer compiling than running. Debug builds keep their own flags.
add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-O1;-g1>")

file(GLOB compiler_test_sources CONFIGURE_DEPENDS compiler/*.cpp)
add_executable(wick_compiler_tests ${compiler_test_sources})
target_include_directories(wick_compiler_tests PRIVATE .)
target_link_libraries(wick_compiler_tests PRIVATE wick_compiler Catch2::Catch2WithMain)
wick_target_defaults(wick_compiler_tests)
add_test(NAME compiler COMMAND wick_compiler_tests)

# Catch2, for tests that use LibTorch.
add_library(wick_test_main INTERFACE)
target_link_libraries(wick_test_main INTERFACE Catch2::Catch2WithMain)
target_compile_options(wick_test_main INTERFACE -include ${CMAKE_CURRENT_SOURCE_DIR}/prelude.h)

set(WICK_TEST_FILES "*.cpp" CACHE STRING "The files of wick_tests, as a list of patterns")
file(GLOB test_sources CONFIGURE_DEPENDS ${WICK_TEST_FILES} support/*.cpp)
add_executable(wick_tests ${test_sources})
target_include_directories(wick_tests PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(wick_tests PRIVATE wick::wick correlation wick_test_main)
wick_target_defaults(wick_tests)
target_compile_definitions(wick_tests PRIVATE WICK_OPERATORS_PAGE="${PROJECT_SOURCE_DIR}/docs/operators.md")

# LibTorch is slow to load, so one process runs every test case.
foreach(isa IN ITEMS avx2 avx512 none)
  add_test(NAME wick.${isa} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_isa.sh ${isa} $<TARGET_FILE:wick_tests>)
  set_tests_properties(wick.${isa} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

if(WICK_BUILD_BENCHMARKS)
  add_test(NAME benchmark.output COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_output.sh $<TARGET_FILE:wick_benchmark>)
endif()

add_subdirectory(accuracy)
add_subdirectory(allocation)
add_subdirectory(fuzz)
add_subdirectory(package)
add_subdirectory(minilm)
add_subdirectory(gpt2)
add_subdirectory(wick-bench)
add_subdirectory(server)
