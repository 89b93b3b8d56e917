# Stands for a third party's extension, so it links LibTorch and knows nothing of wick.
file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.cpp)
add_library(correlation SHARED ${extension_sources})
target_include_directories(correlation PUBLIC .)
target_link_libraries(correlation PUBLIC torch)
wick_target_defaults(correlation)

file(GLOB example_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE wick::wick correlation)
  wick_target_defaults(example_${name})
  add_test(NAME example.${name} COMMAND example_${name})
endforeach()

add_subdirectory(common)
add_subdirectory(demo)
add_subdirectory(minilm)
