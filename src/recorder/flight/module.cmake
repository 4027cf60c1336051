target_link_libraries(wg_recorder PRIVATE zstd)
