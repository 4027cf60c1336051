warpglass_module(journal . USES wg_base wg_arch_headers PRIVATE zstd)
