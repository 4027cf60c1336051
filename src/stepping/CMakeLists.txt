warpglass_module(stepping USES wg_recorder wg_render wg_report PRIVATE Threads::Threads)
