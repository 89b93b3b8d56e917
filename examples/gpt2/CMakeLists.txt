# Ordinary LibTorch code, which does not know of wick.
add_library(gpt2_model STATIC config.cpp model.cpp)
target_link_libraries(gpt2_model PUBLIC examples_common wick::libtorch PRIVATE wick_json)
wick_target_defaults(gpt2_model)

add_executable(gpt2 arguments.cpp main.cpp)
target_link_libraries(gpt2 PRIVATE gpt2_model wick::wick wick_CLI11)
wick_target_defaults(gpt2)
# Optimising CLI11's templates takes long.
set_property(SOURCE arguments.cpp PROPERTY COMPILE_OPTIONS -O0)
