foreach(kernels links lookalikes)
  set(cubin "${CMAKE_CURRENT_BINARY_DIR}/${kernels}.cubin")
  add_custom_command(OUTPUT "${cubin}"
    COMMAND "${NVCC}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++20 "-I${CUDA_INCLUDE}" -cubin -arch=sm_90
      -lineinfo "${CMAKE_CURRENT_SOURCE_DIR}/${kernels}.cu" -o "${cubin}"
    DEPENDS ${kernels}.cu VERBATIM)
  add_custom_target(${kernels}_cubin ALL DEPENDS "${cubin}")
endforeach()
