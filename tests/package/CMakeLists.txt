add_test(NAME package.exports
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh ${CMAKE_NM} ${CMAKE_READELF} $<TARGET_FILE:wick>)

add_test(NAME package.misuse COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_misuse.sh ${CMAKE_CXX_COMPILER}
  "-I$<JOIN:$<TARGET_PROPERTY:plugin_code,INCLUDE_DIRECTORIES>,;-I>" COMMAND_EXPAND_LISTS)

add_library(old_release MODULE old_release.cpp)
add_test(NAME package.archive COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_archive.sh
  ${CMAKE_CPACK_COMMAND} $<TARGET_FILE:old_release> $<BOOL:${WICK_BUILD_TOOLS}>)
set(outside_tests package.archive)
get_property(source_options GLOBAL PROPERTY wick_source_options)
foreach(way IN ITEMS add_subdirectory FetchContent)
  set(command ${CMAKE_CURRENT_SOURCE_DIR}/check_subproject.sh ${way})
  add_test(NAME package.${way} COMMAND ${command} configure ${source_options})
  add_test(NAME package.${way}.run COMMAND ${command} run ${source_options} CONFIGURATIONS slow)
  list(APPEND outside_tests package.${way} package.${way}.run)
endforeach()
set_tests_properties(${outside_tests} PROPERTIES ENVIRONMENT
  "CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND};BUILD=${PROJECT_BINARY_DIR};TORCH_DIR=${Torch_DIR}")
if(WICK_SANITIZE)  # Nothing can be preloaded ahead of a sanitizer.
  set_tests_properties(package.archive PROPERTIES DISABLED ON)
endif()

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
