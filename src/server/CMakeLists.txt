find_package(ZLIB REQUIRED)
warpglass_module(server USES wg_analysis PRIVATE ZLIB::ZLIB Threads::Threads)
# Nothing names the routes, which register themselves, so the linker must be told to keep them.
target_link_options(wg_server INTERFACE
  "LINKER:--whole-archive,$<TARGET_FILE:wg_server>,--no-whole-archive")
# The time goes into the replies, not into cpp-httplib, which is slow to optimize.
set_source_files_properties(http.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(web "${PROJECT_SOURCE_DIR}/web")
set(bundle "${PROJECT_BINARY_DIR}/web")
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS "${web}/src/*")
find_program(NODE node REQUIRED)
add_custom_command(OUTPUT "${bundle}/viewer.js" "${bundle}/viewer.css"
  COMMAND "${web}/install.sh"
  COMMAND "${NODE}" node_modules/vite/bin/vite.js build --configLoader native --outDir "${bundle}"
  DEPENDS ${web_sources} "${web}/package-lock.json" "${web}/vite.config.ts" "${web}/tsconfig.json"
  WORKING_DIRECTORY "${web}" COMMENT "Bundling the viewer" VERBATIM)

# warpglass_embed lists its folder while configuring, before the bundle is first built.
foreach(name viewer.js viewer.css)
  if(NOT EXISTS "${bundle}/${name}")
    file(WRITE "${bundle}/${name}" "")
  endif()
endforeach()
warpglass_embed(wg_server viewer_files "${bundle}" viewer.*)
