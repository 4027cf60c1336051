target_sources(collector PRIVATE "${PROJECT_SOURCE_DIR}/src/report/kernel_names.cpp")
target_include_directories(collector PRIVATE "${headers}/report")
target_link_libraries(collector PRIVATE zstd)
