file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(wick_fuzzer STATIC ${sources} ../support/guarded_allocator.cpp)
target_link_libraries(wick_fuzzer PUBLIC wick::wick)
wick_target_defaults(wick_fuzzer)

add_executable(wick_fuzz main.cpp)
target_link_libraries(wick_fuzz PRIVATE wick_fuzzer)
wick_target_defaults(wick_fuzz)

set(count 8000)
if(WICK_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  set(count 400)
endif()
add_test(NAME fuzz.loops COMMAND wick_fuzz --loops --seed 0 --count 40)
set_tests_properties(fuzz.loops PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
foreach(isa IN ITEMS avx2 avx512)
  add_test(NAME fuzz.${isa}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../with_isa.sh ${isa} $<TARGET_FILE:wick_fuzz> --seed 0 --count ${count})
  # Some programs run on more threads than there may be cores, where spinning is slow.
  set_tests_properties(fuzz.${isa} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()
