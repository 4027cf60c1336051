warpglass_module(sampling USES wg_symbols wg_recorder)
