add_library(floor MODULE floor.cpp)
target_link_libraries(floor PRIVATE cuda_headers Threads::Threads "${CUDA_LIBRARY_DIR}/libcupti.so")

add_library(watch_switch MODULE watch_switch.cpp)
target_link_libraries(watch_switch PRIVATE
  cuda_headers wg_shims_headers wg_arch_headers ${CMAKE_DL_LIBS})
foreach(library floor watch_switch)
  target_link_options(${library} PRIVATE -static-libstdc++ -static-libgcc LINKER:--strip-debug)
endforeach()
set_target_properties(floor watch_switch PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" SKIP_BUILD_RPATH ON)

warpglass_cuda_program(storm_turns storm_turns.cu "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
warpglass_cuda_program(many_blocks many_blocks.cu "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_custom_target(tracing_bench DEPENDS floor watch_switch cuda_storm_turns cuda_many_blocks)
add_dependencies(tracing_bench cuda_steady)
