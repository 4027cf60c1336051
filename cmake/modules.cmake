# warpglass_headers(NAME folder...)
#
# Gives wg_NAME_headers an include path under which only these folders can be seen.
function(warpglass_headers name)
  set(headers "${PROJECT_BINARY_DIR}/include/${name}")
  foreach(folder IN LISTS ARGN)
    get_filename_component(folder "${folder}" ABSOLUTE)
    file(RELATIVE_PATH link "${PROJECT_SOURCE_DIR}/src" "${folder}")
    get_filename_component(parent "${headers}/${link}" DIRECTORY)
    file(MAKE_DIRECTORY "${parent}")
    file(CREATE_LINK "${folder}" "${headers}/${link}" SYMBOLIC)
  endforeach()
  add_library(wg_${name}_headers INTERFACE)
  target_include_directories(wg_${name}_headers INTERFACE "${headers}")
endfunction()

# warpglass_module(NAME folder... [USES target...] [PRIVATE target...])
#
# Builds the sources under the folders as the library wg_NAME. A module sees the headers of those
# that it USES and no others, which keeps the dependencies pointing one way.
function(warpglass_module name)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  warpglass_headers(${name} ${ARG_UNPARSED_ARGUMENTS})
  list(TRANSFORM ARG_UNPARSED_ARGUMENTS APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(wg_${name} STATIC ${sources})
  target_link_libraries(wg_${name} PUBLIC wg_${name}_headers ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# warpglass_embed(TARGET FUNCTION FOLDER PATTERN)
#
# Compiles the files under FOLDER into TARGET, in order of name. Declare the function where it is
# used:  namespace warpglass { std::span<const EmbeddedFile> FUNCTION(); }
function(warpglass_embed target function folder pattern)
  get_filename_component(folder "${folder}" ABSOLUTE)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/${pattern}")
  set(blobs "")
  set(entries "")
  set(paths "")
  foreach(name IN LISTS names)
    string(MAKE_C_IDENTIFIER "${function}_${name}" symbol)
    string(APPEND blobs "WARPGLASS_EMBED(${symbol}, \"${folder}/${name}\");\n")
    string(APPEND entries "      {\"${name}\", {${symbol}_begin, ${symbol}_end}},\n")
    list(APPEND paths "${folder}/${name}")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in" "${source}" @ONLY)
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(${target} PRIVATE "${source}")
endfunction()

# warpglass_cuda_program(NAME SOURCE FOLDER [nvcc flag...]): builds FOLDER/NAME for the H100, with
# PTX for Turing so that it also runs on any other supported GPU.
function(warpglass_cuda_program name source folder)
  get_filename_component(source "${source}" ABSOLUTE)
  add_custom_command(OUTPUT "${folder}/${name}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${NVCC}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++20 -O2 -g -lineinfo
      -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75
      -Xcompiler=-static-libstdc++,-static-libgcc "-I${CUDA_INCLUDE}" "-L${CUDA_LIBRARY_DIR}"
      "-L${CUDA_LIBRARY_DIR}/stubs" "${source}" -o "${folder}/${name}" ${ARGN}
    DEPENDS "${source}" VERBATIM)
  add_custom_target(cuda_${name} DEPENDS "${folder}/${name}")
endfunction()
