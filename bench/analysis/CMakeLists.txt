add_executable(sql_report sql_report.cpp)
target_link_libraries(sql_report PRIVATE wg_report Threads::Threads)
