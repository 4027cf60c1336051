file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src" ../*/CMakeLists.txt)
list(TRANSFORM modules REPLACE "(.*)/.*" "wg_\\1")
list(REMOVE_ITEM modules wg_cli wg_collector)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(warpglass ${sources})
target_include_directories(warpglass PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(warpglass PRIVATE ${modules} CLI11::CLI11 Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPGLASS_VERSION="${PROJECT_VERSION}")
# Reading a command line takes no time, and optimizing it does.
set_source_files_properties(command.cpp completion.cpp help.cpp options.cpp syntax.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
# Nothing refers to ingest's readers, which declare themselves, so the linker must keep them all.
set_target_properties(warpglass PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  LINK_LIBRARY_OVERRIDE_wg_ingest WHOLE_ARCHIVE)
add_dependencies(warpglass collector)
warpglass_embed(warpglass completion_scripts "${PROJECT_SOURCE_DIR}/packaging/completion" warpglass.*)
