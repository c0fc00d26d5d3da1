# embed(TARGET FUNCTION BASE_DIR FILE...): compiles files into TARGET, behind
#   std::span<const ww::EmbeddedFile> ww::embedded::FUNCTION();
# Each file is named by its path below BASE_DIR. The files may be the outputs of other build steps.
function(embed target function base)
  set(blobs "")
  set(rows "")
  set(index 0)
  foreach(path IN LISTS ARGN)
    file(RELATIVE_PATH name ${base} ${path})
    set(symbol ww_${function}_${index})
    string(APPEND blobs
      "asm(R\"(.pushsection .rodata\n.balign 16\n${symbol}: .incbin \"${path}\"\n${symbol}_end: .byte 0\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND rows "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "base/embedded.hpp"
@blobs@
namespace ww::embedded {
std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile files[] = {
@rows@  };
  return files;
}
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
endfunction()
