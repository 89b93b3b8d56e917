# These start the real program and talk to it over loopback. scripts/test installs a Python that has the clients.
find_program(WICK_TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/build/clients/bin NO_CACHE)
if(NOT WICK_TEST_PYTHON)
  message(STATUS "Leaving out the embedding server's tests, which need Python 3.10 or later")
  return()
endif()

add_test(NAME server COMMAND ${WICK_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/server_test.py)
add_test(NAME server.clients COMMAND ${WICK_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/clients_test.py)
add_test(NAME server.slow_clients COMMAND ${WICK_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/slow_clients_test.py)
add_test(NAME server.predict COMMAND ${WICK_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/predict_test.py)
add_test(NAME minilm.output COMMAND ${WICK_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/minilm_output_test.py)
set_tests_properties(server server.clients server.slow_clients server.predict minilm.output PROPERTIES
  TIMEOUT 600 SKIP_RETURN_CODE 77
  ENVIRONMENT "SERVER=$<TARGET_FILE:embedding_server>;MINILM=$<TARGET_FILE:minilm>;MODELS=${wick_test_models}")
