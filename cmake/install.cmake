# What `cmake --install` writes. The archive and the conda package are both made from it.
option(WARPGLASS_BUNDLE "Install the libraries that Warpglass loads, and CUPTI, beside it" ON)

install(PROGRAMS "$<TARGET_FILE:warpglass>" DESTINATION bin)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpglass" DESTINATION lib
  USE_SOURCE_PERMISSIONS FILES_MATCHING PATTERN "libwarpglass*.so")
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/warpglass)
install(DIRECTORY docs DESTINATION share/doc/warpglass MESSAGE_NEVER)
install(FILES packaging/completion/warpglass.bash
  DESTINATION share/bash-completion/completions RENAME warpglass)
install(FILES packaging/completion/warpglass.zsh
  DESTINATION share/zsh/site-functions RENAME _warpglass)
install(FILES packaging/completion/warpglass.fish DESTINATION share/fish/vendor_completions.d)

# The libraries come from a conda environment, and the tools from the compiler's.
get_filename_component(libraries "${duckdb_LIBRARY}/../.." ABSOLUTE)
get_filename_component(tools "${CMAKE_CXX_COMPILER}" DIRECTORY)
install(CODE "
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    \"${CMAKE_COMMAND}\" -E env \"PATH=${tools}:\$ENV{PATH}\"
    python3 -B \"${PROJECT_SOURCE_DIR}/scripts/finish_install.py\"
    --build \"${PROJECT_BINARY_DIR}\" --environment \"${libraries}\"
    $<$<BOOL:${WARPGLASS_BUNDLE}>:--bundle> \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")")
