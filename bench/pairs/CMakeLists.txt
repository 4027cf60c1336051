# The benchmark compiles the pairs where it runs. This is the code that the tests step through.
set(cubin "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernel_pairs.cubin")
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cuh)
add_custom_command(OUTPUT "${cubin}"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  COMMAND "${NVCC}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++20 "-I${CUDA_INCLUDE}" -cubin -arch=sm_90
    -lineinfo "${CMAKE_CURRENT_SOURCE_DIR}/kernel_pairs.cu" -o "${cubin}"
  DEPENDS kernel_pairs.cu pairs.cuh ${kernels} VERBATIM)
add_custom_target(pairs_cubin ALL DEPENDS "${cubin}")
