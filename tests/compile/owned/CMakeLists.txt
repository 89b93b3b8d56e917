# libwick exports nothing of its inside, so this program is linked from the same objects.
add_executable(wick_owned_graph_tests graph_test.cpp $<TARGET_OBJECTS:wick>)
target_include_directories(wick_owned_graph_tests PRIVATE ../..)
get_target_property(libraries wick LINK_LIBRARIES)
target_link_libraries(wick_owned_graph_tests PRIVATE ${libraries} wick_test_main)
wick_target_defaults(wick_owned_graph_tests)
add_test(NAME owned_graph COMMAND wick_owned_graph_tests)
