# The toolchain that ./dev installs. Its glibc 2.28 sysroot makes binaries that run on old clusters.
get_filename_component(WARPGLASS_DEPS "${CMAKE_CURRENT_LIST_DIR}/../.deps" REALPATH)
set(CMAKE_C_COMPILER "${WARPGLASS_DEPS}/env/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${WARPGLASS_DEPS}/env/bin/x86_64-conda-linux-gnu-g++")
set(CMAKE_C_COMPILER_LAUNCHER "${WARPGLASS_DEPS}/env/bin/ccache")
set(CMAKE_CXX_COMPILER_LAUNCHER "${WARPGLASS_DEPS}/env/bin/ccache")
set(CMAKE_PREFIX_PATH "${WARPGLASS_DEPS}/env" "${WARPGLASS_DEPS}")
