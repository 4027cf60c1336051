# The library that is loaded into the user's program. It may use the other modules' headers, but
# links none of them, and needs nothing at run time but glibc.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.c)
add_library(collector SHARED ${sources})
set(headers "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${headers}/collector")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${headers}/collector/collector" SYMBOLIC)
target_include_directories(collector PRIVATE
  "${headers}/collector" "${headers}/journal" "${headers}/gpu")
target_compile_options(collector PRIVATE
  -ffunction-sections -fdata-sections -fno-plt -ftls-model=initial-exec)
target_link_libraries(collector PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(collector PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:--strip-debug,--exclude-libs,ALL,--gc-sections,--no-undefined,-z,nodelete,-z,now"
  "LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(collector PROPERTIES
  OUTPUT_NAME warpglass_collector
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpglass")

file(GLOB parts CONFIGURE_DEPENDS */module.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
