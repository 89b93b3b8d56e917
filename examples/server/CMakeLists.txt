# Only the header: cpp-httplib's CMake package would bring in TLS and compression, which are a proxy's job here.
find_path(WICK_HTTPLIB_DIR httplib.h)
set(httplib_version 0)
if(EXISTS ${WICK_HTTPLIB_DIR}/httplib.h)
  file(STRINGS ${WICK_HTTPLIB_DIR}/httplib.h version_line REGEX "define CPPHTTPLIB_VERSION \"")
  string(REGEX MATCH "[0-9.]+" httplib_version "${version_line}")
endif()
if(NOT httplib_version VERSION_GREATER_EQUAL 0.43)
  message(STATUS "Leaving out the embedding server, which needs httplib.h from cpp-httplib 0.43 or later")
  return()
endif()

find_package(Threads REQUIRED)

add_executable(embedding_server
  arguments.cpp batches.cpp embedder.cpp http.cpp main.cpp metrics.cpp protocol.cpp service.cpp)
target_include_directories(embedding_server SYSTEM PRIVATE ${WICK_HTTPLIB_DIR})
target_link_libraries(embedding_server PRIVATE
  wick_abseil minilm_model wick::wick CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
wick_target_defaults(embedding_server)
# The model takes nearly all of a request's time, and optimising these libraries' templates takes long.
target_compile_options(embedding_server PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1>")
set_property(SOURCE arguments.cpp PROPERTY COMPILE_OPTIONS -O0)
