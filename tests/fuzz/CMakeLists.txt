# Each target is also built without libFuzzer, to run the inputs kept in tests/data/fuzz.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/fuzz")
add_compile_options(-O0)
find_package(simdjson REQUIRED)
link_libraries(wg_text wg_ingest simdjson::simdjson zstd)

add_library(fuzz_main OBJECT target.cpp)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE fuzz_main)
endforeach()

# Only fuzz.py links this. Building it here keeps it in step with the writer.
add_library(discarding_writer OBJECT discarding_writer.cpp)

# Nothing refers to ingest's readers, which declare themselves.
set_target_properties(counters_fuzz journal_fuzz PROPERTIES
  LINK_LIBRARY_OVERRIDE_wg_ingest WHOLE_ARCHIVE)
