find_package(ftxui REQUIRED)
warpglass_module(monitor USES wg_gpu wg_render PRIVATE ftxui::component)
