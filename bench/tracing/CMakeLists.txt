add_library(floor MODULE floor.cpp)
target_link_libraries(floor PRIVATE cuda_headers Threads::Threads "${CUDA_LIBRARY_DIR}/libcupti.so")
target_link_options(floor PRIVATE -static-libstdc++ -static-libgcc LINKER:--strip-debug)
set_target_properties(floor PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" SKIP_BUILD_RPATH ON)

warpglass_cuda_program(storm_turns storm_turns.cu "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
warpglass_cuda_program(many_blocks many_blocks.cu "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_custom_target(tracing_bench DEPENDS floor cuda_storm_turns cuda_many_blocks)
add_dependencies(tracing_bench cuda_steady)
