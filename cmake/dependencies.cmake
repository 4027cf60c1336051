# Third-party libraries, as targets.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# warpglass_import(TARGET HEADER LIBRARY): a library that has no CMake package of its own.
function(warpglass_import target header library)
  find_path(${target}_INCLUDE ${header} REQUIRED)
  find_library(${target}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${${target}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${target}_INCLUDE}")
endfunction()

warpglass_import(duckdb duckdb.h duckdb)
warpglass_import(zstd zstd.h libzstd.a)

# NVIDIA's libraries are only ever loaded at run time, so their headers are all that is needed.
find_path(CUDA_INCLUDE cupti.h PATH_SUFFIXES targets/x86_64-linux/include REQUIRED)
get_filename_component(CUDA_LIBRARY_DIR "${CUDA_INCLUDE}/../lib" ABSOLUTE)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE "${CUDA_INCLUDE}")
