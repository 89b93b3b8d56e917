add_executable(wick_loading_worker worker.cpp)
target_link_libraries(wick_loading_worker PRIVATE wick_workloads)
wick_target_defaults(wick_loading_worker)
target_compile_options(wick_loading_worker PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1>")
