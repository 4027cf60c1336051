find_package(ftxui REQUIRED)
warpglass_module(render USES wg_base PRIVATE ftxui::screen nlohmann_json::nlohmann_json)
