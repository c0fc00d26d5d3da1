# The library ww_console: the built console, behind ww::embedded::console().
find_program(NPM npm REQUIRED)

# The stamp lives among the packages, so that removing them installs them again.
set(installed ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.installed)
add_custom_command(OUTPUT ${installed}
  COMMAND ${NPM} ci --include=dev --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch ${installed}
  DEPENDS package-lock.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Installing the console's packages"
  VERBATIM)

set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
set(files ${site}/index.html ${site}/app.js ${site}/app.css ${site}/favicon.svg)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* public/*)
add_custom_command(OUTPUT ${files}
  COMMAND ${NPM} run --silent build -- --outDir ${site} --emptyOutDir --logLevel warn
  DEPENDS ${installed} ${sources} index.html tsconfig.json vite.config.js
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building the console"
  VERBATIM)

add_library(ww_console STATIC)
target_include_directories(ww_console PRIVATE ${PROJECT_SOURCE_DIR}/src)
embed(ww_console console ${site} ${files})
