set(folder "${PROJECT_BINARY_DIR}/tests/record/live")
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_CXX_VISIBILITY_PRESET default)
link_libraries(cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
add_compile_options(-O0)

add_executable(serving serving.cpp)
set_target_properties(serving PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}")

add_library(stand_in_nvml SHARED stand_in_nvml.c)
set_target_properties(stand_in_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${folder}/nvml")

# One file stands in for the driver and for all of CUPTI's libraries.
add_library(stand_in_pm MODULE stand_in_pm.cpp)
set_target_properties(stand_in_pm PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}/pm")
file(MAKE_DIRECTORY "${folder}/pm")
foreach(name libcuda.so.1 libcupti.so.13 libnvperf_host.so libnvperf_target.so)
  file(CREATE_LINK libstand_in_pm.so "${folder}/pm/${name}" SYMBOLIC)
endforeach()

add_library(stand_in_launches SHARED stand_in_launches.cpp)
target_link_libraries(stand_in_launches PRIVATE "LINKER:--no-as-needed" stand_in_cupti)
set_target_properties(stand_in_launches PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${folder}/launches")

add_custom_target(live_test_programs DEPENDS serving stand_in_nvml stand_in_pm stand_in_launches)
