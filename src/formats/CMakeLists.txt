find_package(simdjson REQUIRED)
warpglass_import(sqlite sqlite3.h sqlite3)
warpglass_import(zlib zlib.h libz.a)

warpglass_module(formats USES wg_report PRIVATE wg_gpu simdjson::simdjson sqlite zlib duckdb)
