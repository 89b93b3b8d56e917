find_package(nlohmann_json REQUIRED)

add_executable(minilm_test folder.cpp config_test.cpp model_test.cpp safetensors_test.cpp text_test.cpp)
target_link_libraries(minilm_test PRIVATE minilm_model wick::wick nlohmann_json::nlohmann_json Catch2::Catch2WithMain)
wick_target_defaults(minilm_test)
add_test(NAME minilm COMMAND minilm_test)
