cmake_minimum_required(VERSION 3.25)
project(warpglass VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# docs/architecture.md has the map.
file(GLOB stages CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(stage IN LISTS stages)
  get_filename_component(folder "${stage}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()

include(cmake/install.cmake)

option(BUILD_TESTING "Also build the examples, benchmarks and tests" ON)
if(BUILD_TESTING)
  find_program(NVCC nvcc REQUIRED)
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
