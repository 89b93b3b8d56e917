# A program of its own, since it replaces operator new. So do the sanitizers.
if(WICK_SANITIZE)
  return()
endif()
add_executable(wick_allocation_tests compile_test.cpp failing_new.cpp)
target_link_libraries(wick_allocation_tests PRIVATE wick::wick wick_test_main)
wick_target_defaults(wick_allocation_tests)
add_test(NAME allocation COMMAND wick_allocation_tests)
