include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wick)
install(TARGETS wick EXPORT wickTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/wick TYPE INCLUDE)
install(EXPORT wickTargets NAMESPACE wick:: DESTINATION ${package_dir})

configure_file(${CMAKE_CURRENT_LIST_DIR}/wickConfig.cmake.in package/wickConfig.cmake @ONLY)
write_basic_package_version_file(package/wickConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
