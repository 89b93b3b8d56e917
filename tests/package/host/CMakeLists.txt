# A project that has wick as a subproject, beside libraries of its own that wick uses too.
cmake_minimum_required(VERSION 3.25)
project(host CXX)

foreach(target IN ITEMS absl::strings spdlog::spdlog fmt::fmt asmjit::asmjit asmjit spdlog fmt)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
endforeach()
foreach(header IN ITEMS absl/strings/str_cat.h spdlog/logger.h asmjit/x86.h)
  file(WRITE ${PROJECT_BINARY_DIR}/include/${header} "#error wick included the host's ${header}\n")
endforeach()
include_directories(${PROJECT_BINARY_DIR}/include)

# Nor may the host's arithmetic reach wick.
add_compile_options(-ffast-math)

if(WICK_URL)
  include(FetchContent)
  FetchContent_Declare(wick GIT_REPOSITORY ${WICK_URL} GIT_TAG main)
  FetchContent_MakeAvailable(wick)
else()
  add_subdirectory(wick)
endif()

add_executable(app main.cpp)
target_link_libraries(app wick::wick)
