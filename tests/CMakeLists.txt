find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Each folder of unit/ tests the module of that name. test_units.py runs them.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS folders)
  get_filename_component(module "${folder}" NAME)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  add_executable(${module}_test ${sources})
  target_compile_options(${module}_test PRIVATE -O0)
  target_link_libraries(${module}_test PRIVATE wg_${module} GTest::gtest_main rapidcheck)
  set_target_properties(${module}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/unit")
endforeach()
target_sources(watch_test PRIVATE ../src/inject/counters/gate.cpp
  ../src/inject/watch/launch_odds.cpp ../src/inject/watch/reading_gate.cpp)
target_link_libraries(watch_test PRIVATE wg_collector_headers)
target_compile_definitions(text_test
  PRIVATE UNIT_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/ui/viewer/units.tsv")

# Machine code for unit/nvidia/polling_code_test.cpp, and nvdisasm's reading of it.
set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/unit/nvidia/polling_kernels.cu")
set(cubins "${PROJECT_BINARY_DIR}/tests/unit/cubins")
file(MAKE_DIRECTORY "${cubins}")
function(polling_cubin name)
  add_custom_command(OUTPUT "${cubins}/${name}.cubin" "${cubins}/${name}.sass"
    COMMAND "${NVCC}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++20 "-I${CUDA_INCLUDE}" -cubin ${ARGN}
      "${kernels}" -o "${cubins}/${name}.cubin"
    COMMAND "${NVDISASM}" --print-code "${cubins}/${name}.cubin" > "${cubins}/${name}.sass"
    DEPENDS "${kernels}" VERBATIM)
  target_sources(nvidia_test PRIVATE "${cubins}/${name}.cubin")
endfunction()
foreach(architecture sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120)
  polling_cubin(${architecture} -arch=${architecture})
endforeach()
polling_cubin(debug -arch=sm_90 -G)
target_compile_definitions(nvidia_test PRIVATE POLLING_CUBINS="${cubins}")

# Programs and stand-in libraries that the tests of one area need.
file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(area IN LISTS areas)
  get_filename_component(folder "${area}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
