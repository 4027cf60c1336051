warpglass_module(remote USES wg_base)
