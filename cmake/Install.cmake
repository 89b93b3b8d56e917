# The installed package, and CPack's archive of it.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wick)
install(TARGETS wick EXPORT wickTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/wick TYPE INCLUDE)
install(EXPORT wickTargets NAMESPACE wick:: DESTINATION ${package_dir})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/wick)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/wick)

configure_file(${CMAKE_CURRENT_LIST_DIR}/wickConfig.cmake.in package/wickConfig.cmake @ONLY)
write_basic_package_version_file(package/wickConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/LibTorch.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME wick-${PROJECT_VERSION}-libtorch-${wick_libtorch_version}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
