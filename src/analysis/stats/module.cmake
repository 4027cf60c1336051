warpglass_embed(wg_analysis statistic_files "${CMAKE_CURRENT_LIST_DIR}" *.sql)
target_link_libraries(wg_analysis PRIVATE duckdb)
