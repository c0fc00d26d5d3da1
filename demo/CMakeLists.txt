file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(demo ${sources})
target_link_libraries(demo PRIVATE test_support)
add_dependencies(demo warpwatch stand_ins)
