# "arch/NAME.hpp" is the file of that name in the folder of the processor that we build for.
set(folder "${CMAKE_CURRENT_SOURCE_DIR}/${CMAKE_SYSTEM_PROCESSOR}")
set(headers "${PROJECT_BINARY_DIR}/include/arch")
file(MAKE_DIRECTORY "${headers}")
file(CREATE_LINK "${folder}" "${headers}/arch" SYMBOLIC)
add_library(wg_arch_headers INTERFACE)
target_include_directories(wg_arch_headers INTERFACE "${headers}")
add_library(wg_arch STATIC "${folder}/frame_rule.cpp")
target_link_libraries(wg_arch PUBLIC wg_arch_headers)
