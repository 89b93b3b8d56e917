# Builds asmjit's x86 backend from source as wick_asmjit. Distributions ship it without PIC, or with another API.
set(WICK_ASMJIT_DIR ${PROJECT_BINARY_DIR}/asmjit CACHE PATH "asmjit's source, which is fetched if it is not there")

if(NOT EXISTS ${WICK_ASMJIT_DIR}/src/asmjit/x86.h)
  include(${CMAKE_CURRENT_LIST_DIR}/FetchAsmjit.cmake)
  wick_fetch_asmjit(${WICK_ASMJIT_DIR})
endif()

file(GLOB asmjit_sources ${WICK_ASMJIT_DIR}/src/asmjit/core/*.cpp ${WICK_ASMJIT_DIR}/src/asmjit/x86/*.cpp)
add_library(wick_asmjit STATIC ${asmjit_sources})
target_include_directories(wick_asmjit SYSTEM PUBLIC ${WICK_ASMJIT_DIR}/src)
# Not ASMJIT_NO_FOREIGN, which would drop the x86 backend on an Arm host.
target_compile_definitions(wick_asmjit PUBLIC ASMJIT_STATIC ASMJIT_NO_AARCH32 ASMJIT_NO_AARCH64)
target_compile_options(wick_asmjit PRIVATE -w)
target_link_libraries(wick_asmjit PRIVATE pthread rt)
set_target_properties(wick_asmjit PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
wick_hide_symbols(wick_asmjit)
