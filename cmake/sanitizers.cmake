# Builds the project under sanitizers. scripts/sanitize.sh passes this file as CMAKE_PROJECT_INCLUDE,
# with WARPGLASS_SANITIZER set to `address` (which includes undefined behaviour) or `thread`.

set(WARPGLASS_UNSANITIZED "^$" CACHE STRING "A pattern of further targets to build as usual")

if(WARPGLASS_SANITIZER STREQUAL "address")
  set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
else()
  set(sanitizer_flags -fsanitize=thread)
endif()

# Programs whose exact stacks and calls the tests know, one that is static, and those that need a GPU.
set(plain_pattern "^(host_.*|static_program|tap|floor|libc_turns)$")

function(warpglass_sanitize_target target)
  # The shims stand in for the same libc functions as a sanitizer's library does, so they get only
  # the checks that need none.
  if(target MATCHES "^shim_")
    target_compile_options(${target} PRIVATE -fsanitize=undefined -fsanitize-trap=undefined)
    return()
  endif()
  target_link_options(${target} PRIVATE ${sanitizer_flags})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:program_hooks>)
  endif()
  if(target MATCHES "${WARPGLASS_UNSANITIZED}")
    return()
  endif()
  # Instrumented code makes the compiler warn of what cannot happen.
  target_compile_options(${target} PRIVATE ${sanitizer_flags} -O1 -g1 -w)
  # Unoptimized and with the standard headers parsed once, the program is much quicker to build.
  if(target MATCHES "^(wg_.*|warpglass|.*_test|sanitized_headers)$")
    target_compile_options(${target} PRIVATE -O0 -fPIC)
    if(NOT target STREQUAL "sanitized_headers")
      target_precompile_headers(${target} REUSE_FROM sanitized_headers)
    endif()
  endif()
endfunction()

function(warpglass_sanitize_folder folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "UTILITY|INTERFACE_LIBRARY" AND NOT target MATCHES "${plain_pattern}")
      warpglass_sanitize_target(${target})
    elseif(type STREQUAL "EXECUTABLE" AND target MATCHES "^host_" AND
           WARPGLASS_SANITIZER STREQUAL "thread")
      # That sanitizer must see each thread start in which the collector's code will run.
      target_link_options(${target} PRIVATE ${sanitizer_flags})
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    warpglass_sanitize_folder("${subfolder}")
  endforeach()
endfunction()

function(warpglass_sanitize)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(sanitized_headers OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_precompile_headers(sanitized_headers PRIVATE cmake/standard_headers.hpp)
  warpglass_sanitize_folder("${PROJECT_SOURCE_DIR}")
  add_library(program_hooks OBJECT tests/faults/sanitizers/program_hooks.cpp)
  target_compile_definitions(program_hooks PRIVATE OPTIONS_FILE="${PROJECT_BINARY_DIR}/options")
  add_library(late_loader SHARED tests/faults/sanitizers/late_loader.cpp)
  target_link_libraries(late_loader PRIVATE ${CMAKE_DL_LIBS})
  target_link_libraries(collector PRIVATE -Wl,--push-state,--no-as-needed late_loader -Wl,--pop-state)
  # The sanitizer's own start-up reaches these hooks through the shims, before it can check anything.
  set_source_files_properties(src/inject/host/hooks.cpp src/inject/host/os_calls.cpp
    TARGET_DIRECTORY collector PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
  # DuckDB would call our instrumented copies of the standard library's templates.
  file(CONFIGURE OUTPUT templates.map CONTENT "{ local: _ZSt*; _ZNSt*; _ZNKSt*; _ZN9__gnu_cxx*; };")
  target_link_options(warpglass PRIVATE "LINKER:--version-script,${PROJECT_BINARY_DIR}/templates.map")
endfunction()

# Once all targets are declared.
cmake_language(DEFER CALL warpglass_sanitize)
