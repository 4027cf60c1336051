warpglass_module(report USES wg_base PRIVATE duckdb)
warpglass_embed(wg_report schema_files schema *.sql)
