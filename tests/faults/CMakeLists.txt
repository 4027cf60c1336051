add_executable(counting counting.c)
target_link_libraries(counting PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(counting PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/faults")
