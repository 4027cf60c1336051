add_executable(sql_report sql_report.cpp)
target_link_libraries(sql_report PRIVATE wg_store Threads::Threads)

warpglass_cuda_program(steps steps.cu "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(examples cuda_steps)
