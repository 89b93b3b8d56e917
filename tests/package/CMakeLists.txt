add_test(NAME package.exports
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh ${CMAKE_NM} ${CMAKE_READELF} $<TARGET_FILE:wick>)

add_test(NAME package.consumer
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_consumer.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
    $<BOOL:${WICK_BUILD_TOOLS}>)
set_tests_properties(package.consumer PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
