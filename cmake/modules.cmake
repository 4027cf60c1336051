# warpglass_module(NAME [USES target...] [PRIVATE target...])
#
# Builds the sources under the current folder as the library wg_NAME. A module sees the headers of
# those that it USES and no others, which keeps the dependencies pointing one way.
function(warpglass_module name)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  set(headers "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${headers}/${name}" SYMBOLIC)
  add_library(wg_${name} STATIC ${sources})
  target_include_directories(wg_${name} PUBLIC "${headers}")
  target_link_libraries(wg_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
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
