# The library that is loaded into the user's program. It compiles a few sources of other modules,
# but links none of them, and needs nothing at run time but glibc.
set(folders core counters cuda host nvtx operators phases pytorch stepping watch)
warpglass_headers(collector ${folders})
list(TRANSFORM folders APPEND "/*.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${folders})
add_library(collector SHARED ${sources} ../base/kernel_names.cpp ../stacks/python/python_frames.cpp
  "../arch/${CMAKE_SYSTEM_PROCESSOR}/frame_rule.cpp")
warpglass_embed(collector compiler_scripts pytorch *.py)
foreach(module arch base collector journal nvidia python_stacks shims)
  target_link_libraries(collector PRIVATE wg_${module}_headers)
endforeach()
target_compile_options(collector PRIVATE
  -ffunction-sections -fdata-sections -fno-plt -ftls-model=initial-exec)
# What a watched launch runs through is optimized as one file.
set_source_files_properties(counters/gate.cpp watch/driver_calls.cpp watch/launch_odds.cpp
  watch/reading_gate.cpp watch/work_names.cpp PROPERTIES COMPILE_OPTIONS -flto)
target_link_libraries(collector PRIVATE cuda_headers zstd Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(collector PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:--strip-debug,--exclude-libs,ALL,--gc-sections,--no-undefined,-z,nodelete,-z,now"
  "LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/core/exports.map")
set_target_properties(collector PROPERTIES
  OUTPUT_NAME warpglass_collector
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpglass")

add_subdirectory(shims)
add_dependencies(collector shims)
