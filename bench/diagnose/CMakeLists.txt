warpglass_cuda_program(heat heat.cu "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(examples cuda_heat)
