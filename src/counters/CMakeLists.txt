warpglass_module(counters USES wg_analysis wg_gpu wg_render)
