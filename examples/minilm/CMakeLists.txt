find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(utf8proc REQUIRED)

# Ordinary LibTorch code, which does not know of wick.
add_library(minilm_model STATIC
  config.cpp export.cpp file.cpp model.cpp safetensors.cpp similarity.cpp text_file.cpp tokenizer.cpp utf8.cpp
  words.cpp)
target_include_directories(minilm_model INTERFACE ..)
target_link_libraries(minilm_model PUBLIC torch PRIVATE nlohmann_json::nlohmann_json utf8proc::utf8proc)
wick_target_defaults(minilm_model)

add_executable(minilm arguments.cpp main.cpp)
target_link_libraries(minilm PRIVATE minilm_model wick::wick CLI11::CLI11)
wick_target_defaults(minilm)
