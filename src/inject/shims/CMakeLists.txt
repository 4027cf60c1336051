# Small libraries that are preloaded beside the collector, each only when a flag asks for it.
warpglass_headers(shims .)
add_custom_target(shims)

# With no exception tables, a cancelled thread unwinds through a shim without calling into it.
function(warpglass_shim_code target)
  target_link_libraries(${target} PRIVATE wg_shims_headers wg_arch_headers wg_journal_headers)
  target_compile_options(${target} PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt -ftls-model=initial-exec)
endfunction()

function(warpglass_shim name)
  add_library(shim_${name} MODULE ${ARGN})
  warpglass_shim_code(shim_${name})
  target_link_libraries(shim_${name} PRIVATE dl pthread)
  target_link_options(shim_${name} PRIVATE -static-libgcc -nostdlib++
    LINKER:-z,now LINKER:-z,defs LINKER:-soname,libwarpglass-${name}.so)
  set_target_properties(shim_${name} PROPERTIES
    OUTPUT_NAME warpglass-${name} SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpglass")
  add_dependencies(shims shim_${name})
endfunction()

warpglass_shim(osrt os_calls.cpp)
target_link_options(shim_osrt PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/os_calls.map")
warpglass_shim(timer cpu_timer.cpp)
warpglass_shim(openacc openacc.cpp)

add_library(shim_lookup OBJECT symbol_lookup.cpp)
add_library(shim_calls OBJECT library_calls.cpp)
add_library(shim_recorded OBJECT recorded_call.cpp)
warpglass_shim_code(shim_lookup)
warpglass_shim_code(shim_calls)
warpglass_shim_code(shim_recorded)
warpglass_shim(pytorch pytorch.cpp $<TARGET_OBJECTS:shim_lookup>)

file(GLOB tables CONFIGURE_DEPENDS libraries/*.cpp)
foreach(table IN LISTS tables)
  get_filename_component(name "${table}" NAME_WE)
  warpglass_shim(${name} "${table}" $<TARGET_OBJECTS:shim_lookup> $<TARGET_OBJECTS:shim_calls>)
  if(NOT name STREQUAL driver)
    target_sources(shim_${name} PRIVATE $<TARGET_OBJECTS:shim_recorded>)
  endif()
endforeach()
