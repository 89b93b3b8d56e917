find_package(Threads REQUIRED)

add_executable(embedding_server
  arguments.cpp batches.cpp connections.cpp embedder.cpp embedding_service.cpp http.cpp main.cpp metrics.cpp
  protocol.cpp batcher.cpp prediction_service.cpp saved_model.cpp tensor_protocol.cpp)
target_link_libraries(embedding_server PRIVATE
  wick_abseil wick_httplib minilm_model wick::wick wick_CLI11 wick_json Threads::Threads)
wick_target_defaults(embedding_server)
set_property(TARGET embedding_server PROPERTY UNITY_BUILD_BATCH_SIZE 0)
# The model takes nearly all of a request's time, and optimising these libraries' templates takes long.
target_compile_options(embedding_server PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1>")
set_property(SOURCE arguments.cpp PROPERTY COMPILE_OPTIONS -O0)
