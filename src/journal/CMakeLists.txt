warpglass_module(journal USES wg_base PRIVATE zstd)
