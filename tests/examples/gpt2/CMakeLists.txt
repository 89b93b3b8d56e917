add_executable(gpt2_test model_test.cpp tokenizer_test.cpp)
target_link_libraries(gpt2_test
  PRIVATE gpt2_model model_folder wick::wick wick_json wick_test_main)
wick_target_defaults(gpt2_test)
# The code under test takes the time, and optimising these takes long.
target_compile_options(gpt2_test PRIVATE -O0)
add_test(NAME gpt2 COMMAND gpt2_test)
