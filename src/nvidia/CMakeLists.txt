warpglass_module(nvidia . USES wg_base cuda_headers PRIVATE ${CMAKE_DL_LIBS})

# The build tree is laid out as the package is, with the toolchain's CUPTI as its own.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpglass")
foreach(library libcupti.so.13 libnvperf_host.so libnvperf_target.so)
  file(CREATE_LINK "${CUDA_LIBRARY_DIR}/${library}"
    "${PROJECT_BINARY_DIR}/lib/warpglass/${library}" SYMBOLIC)
endforeach()
find_program(NVDISASM nvdisasm REQUIRED)
file(CREATE_LINK "${NVDISASM}" "${PROJECT_BINARY_DIR}/lib/warpglass/nvdisasm" SYMBOLIC)
