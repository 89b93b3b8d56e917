add_test(NAME package.exports
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh ${CMAKE_NM} ${CMAKE_READELF} $<TARGET_FILE:wick>)

add_test(NAME package.consumer
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_consumer.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
    $<BOOL:${WICK_BUILD_TOOLS}>)
set_tests_properties(package.consumer PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})

add_library(plugin_code OBJECT plugin.cpp)
target_link_libraries(plugin_code PUBLIC wick::wick)
wick_target_defaults(plugin_code)
foreach(plugin IN ITEMS first_plugin second_plugin)
  add_library(${plugin} MODULE)
  target_link_libraries(${plugin} PRIVATE plugin_code)
  target_link_options(${plugin} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
  wick_target_defaults(${plugin})
endforeach()
add_executable(plugin_host plugin_host.cpp)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})
wick_target_defaults(plugin_host)
add_test(NAME package.plugins COMMAND plugin_host $<TARGET_FILE:first_plugin> $<TARGET_FILE:second_plugin>)
