# module(NAME DEPENDENCY...): the library ww_NAME, from every source under the current folder.
function(module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(ww_${name} STATIC ${sources})
  target_include_directories(ww_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ww_${name} PUBLIC ${ARGN})
endfunction()
