add_executable(sim_toolkit toolkit.cpp)
target_link_libraries(sim_toolkit PRIVATE ww_base)
set_target_properties(sim_toolkit PROPERTIES OUTPUT_NAME toolkit)
add_dependencies(stand_ins sim_toolkit)
