# Ordinary LibTorch code, which does not know of wick.
add_library(minilm_model STATIC
  config.cpp export.cpp model.cpp output_path.cpp similarity.cpp text_file.cpp tokenizer.cpp words.cpp)
target_link_libraries(minilm_model PUBLIC examples_common wick::libtorch PRIVATE wick_json utf8proc::utf8proc)
wick_target_defaults(minilm_model)

add_executable(minilm arguments.cpp main.cpp)
target_link_libraries(minilm PRIVATE minilm_model wick::wick wick_CLI11)
wick_target_defaults(minilm)
# Optimising CLI11's templates takes long.
set_property(SOURCE arguments.cpp PROPERTY COMPILE_OPTIONS -O0)
