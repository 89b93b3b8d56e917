find_package(Threads REQUIRED)

add_executable(embedding_server
  arguments.cpp batches.cpp connections.cpp embedder.cpp http.cpp main.cpp metrics.cpp protocol.cpp service.cpp)
target_link_libraries(embedding_server PRIVATE
  wick_abseil wick_httplib minilm_model wick::wick wick_CLI11 wick_json Threads::Threads)
wick_target_defaults(embedding_server)
# The model takes nearly all of a request's time, and optimising these libraries' templates takes long.
target_compile_options(embedding_server PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1>")
set_property(SOURCE arguments.cpp PROPERTY COMPILE_OPTIONS -O0)
