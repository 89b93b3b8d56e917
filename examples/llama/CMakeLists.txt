# Ordinary LibTorch code, which does not know of wick.
add_library(llama_model STATIC config.cpp model.cpp sampler.cpp)
target_link_libraries(llama_model PUBLIC examples_common wick::libtorch PRIVATE wick_json)
wick_target_defaults(llama_model)

add_executable(llama arguments.cpp main.cpp)
target_link_libraries(llama PRIVATE llama_model wick::wick wick_CLI11)
wick_target_defaults(llama)
# Optimising CLI11's templates takes long.
set_property(SOURCE arguments.cpp PROPERTY COMPILE_OPTIONS -O0)
