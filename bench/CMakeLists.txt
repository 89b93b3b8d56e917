find_package(Threads REQUIRED)

# What the demo shares: the workloads, the contenders that run in this process, and timing.
add_library(wick_workloads STATIC
  catalog.cpp check.cpp local.cpp machine.cpp models.cpp programs.cpp roofline.cpp stock.cpp timing.cpp torchscript.cpp
  recommender.cpp vision.cpp vocoder.cpp)
target_include_directories(wick_workloads PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(wick_workloads PUBLIC wick::wick PRIVATE wick_json Threads::Threads)
# Keeps LibTorch's headers from including the declarations of every operator.
target_compile_definitions(wick_workloads PUBLIC AT_PER_OPERATOR_HEADERS)
wick_target_defaults(wick_workloads)

add_executable(wick_benchmark
  field.cpp json.cpp main.cpp operators.cpp peer.cpp process.cpp settings.cpp summary.cpp sweep.cpp
  table.cpp)
target_link_libraries(wick_benchmark PRIVATE wick_workloads wick_CLI11 wick_json Threads::Threads)
wick_target_defaults(wick_benchmark)

target_compile_definitions(wick_workloads PRIVATE
  WICK_BENCH_BUILD="${PROJECT_VERSION} $<CONFIG>"
  WICK_BENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_compile_definitions(wick_benchmark PRIVATE WICK_BENCH_WORKER="${CMAKE_CURRENT_SOURCE_DIR}/peers/worker.py")
# A limit measured without fused multiply-adds, or unoptimised, would be too easy to reach.
set_property(SOURCE roofline.cpp PROPERTY COMPILE_OPTIONS -O2 -ffp-contract=fast)
# Nothing here is timed, and optimising these libraries' templates takes long.
set_property(SOURCE json.cpp settings.cpp PROPERTY COMPILE_OPTIONS -O0)

add_executable(wick_scaling scaling.cpp)
target_link_libraries(wick_scaling PRIVATE wick_abseil wick::wick Threads::Threads)
wick_target_defaults(wick_scaling)

if(WICK_BUILD_TESTS)  # Its programs come from the tests and the fuzzer.
  add_executable(wick_growth growth.cpp)
  target_include_directories(wick_growth PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(wick_growth PRIVATE wick_abseil wick_fuzzer)
  target_compile_options(wick_growth PRIVATE -O1)
  wick_target_defaults(wick_growth)
endif()
add_subdirectory(cliffs)
add_subdirectory(loading)
if(TARGET llama_model)
  add_subdirectory(precision)
endif()
