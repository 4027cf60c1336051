warpglass_module(counters USES wg_analysis wg_ingest wg_recorder PRIVATE zstd)
