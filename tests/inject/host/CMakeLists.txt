# Programs to profile, optimized and without frame pointers, and stand-ins for vendors' libraries.
add_custom_target(host_test_programs)

function(host_test_target name)
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--build-id)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/inject/host"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/inject/host")
  add_dependencies(host_test_programs ${name})
endfunction()

add_executable(host_threads threads.cpp)
target_link_options(host_threads PRIVATE -static-libstdc++ -static-libgcc)
add_executable(host_manners manners.c)
add_executable(host_openacc openacc.c)
target_compile_options(host_openacc PRIVATE -fopenacc)
target_link_options(host_openacc PRIVATE -fopenacc)
add_library(host_plugin MODULE plugin.c)
add_executable(host_probing probing.c)

# Lazy binding takes as much stack as the processor has registers, which is not ours to test.
add_executable(host_small_stack small_stack.c)
add_library(host_coroutine MODULE small_stack.c)
add_executable(host_sandboxed sandboxed.c)
foreach(name small_stack coroutine sandboxed)
  target_link_libraries(host_${name} PRIVATE cuda_headers)
  target_link_options(host_${name} PRIVATE LINKER:-z,now)
endforeach()

add_library(host_vendor SHARED vendor.c)
add_library(host_vendor_user MODULE vendor_user.c)
target_link_libraries(host_vendor_user PRIVATE host_vendor)

foreach(name threads manners openacc plugin probing small_stack coroutine sandboxed
    vendor vendor_user)
  host_test_target(host_${name})
endforeach()
