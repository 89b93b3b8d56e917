add_executable(llama_test model_test.cpp)
target_link_libraries(llama_test PRIVATE llama_model model_folder wick::wick wick_test_main)
wick_target_defaults(llama_test)
# The code under test takes the time, and optimising this takes long.
target_compile_options(llama_test PRIVATE -O0)
add_test(NAME llama COMMAND llama_test)
