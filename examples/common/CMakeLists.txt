# Reads the files of a published model.
add_library(examples_common STATIC file.cpp safetensors.cpp tokenizer.cpp utf8.cpp words.cpp)
target_include_directories(examples_common PUBLIC ..)
target_link_libraries(examples_common PRIVATE wick_json utf8proc::utf8proc)
wick_target_defaults(examples_common)
