warpglass_module(render USES wg_base PRIVATE nlohmann_json::nlohmann_json)
