warpglass_module(ingest USES wg_journal wg_gpu wg_report)
