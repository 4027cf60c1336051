add_executable(spinning spinning.c)
target_compile_options(spinning PRIVATE -fopenmp)
target_link_options(spinning PRIVATE -fopenmp)
target_link_libraries(spinning PRIVATE cuda_headers ${CMAKE_DL_LIBS})
