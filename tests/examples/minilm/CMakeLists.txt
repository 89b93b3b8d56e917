add_library(model_folder STATIC folder.cpp)
target_include_directories(model_folder INTERFACE .)
target_link_libraries(model_folder PUBLIC examples_common Catch2::Catch2 PRIVATE wick_json)
wick_target_defaults(model_folder)

add_executable(minilm_test config_test.cpp model_test.cpp safetensors_test.cpp text_test.cpp)
target_link_libraries(minilm_test PRIVATE minilm_model model_folder wick::wick wick_test_main)
wick_target_defaults(minilm_test)
# The code under test takes the time, and optimising these takes long.
target_compile_options(model_folder PRIVATE -O0)
target_compile_options(minilm_test PRIVATE -O0)
add_test(NAME minilm COMMAND minilm_test)
