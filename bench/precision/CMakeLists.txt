add_executable(wick_precision_worker byte_peak.cpp worker.cpp)
target_link_libraries(wick_precision_worker PRIVATE llama_model minilm_model wick_workloads wick_json)
wick_target_defaults(wick_precision_worker)
# The libraries take the time, and optimising this takes long. A limit measured unoptimised would be too easy to reach.
set_property(SOURCE worker.cpp PROPERTY COMPILE_OPTIONS -O0)
set_property(SOURCE byte_peak.cpp PROPERTY COMPILE_OPTIONS -O2)
