# The demo takes its models and timing from the benchmark.
if(NOT WICK_BUILD_BENCHMARKS)
  return()
endif()

add_executable(wick_demo main.cpp)
target_link_libraries(wick_demo PRIVATE wick_workloads)
wick_target_defaults(wick_demo)
