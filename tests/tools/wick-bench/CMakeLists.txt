if(NOT WICK_BUILD_TOOLS)
  return()
endif()

add_executable(wick_bench_test input_spec_test.cpp program_test.cpp)
target_compile_definitions(wick_bench_test PRIVATE AT_PER_OPERATOR_HEADERS WICK_TEST_MODELS="${wick_test_models}")
target_compile_options(wick_bench_test PRIVATE -O0)
target_link_libraries(wick_bench_test PRIVATE wick_bench_program wick_json Catch2::Catch2WithMain)
wick_target_defaults(wick_bench_test)
# With LibTorch's logging in sight, Catch2 would print input_spec_test's vectors with an operator<< that does not compile.
set_target_properties(wick_bench_test PROPERTIES UNITY_BUILD OFF)
add_test(NAME wick-bench COMMAND wick_bench_test)
