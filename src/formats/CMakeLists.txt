find_package(simdjson REQUIRED)
warpglass_import(sqlite sqlite3.h sqlite3)
warpglass_import(zlib zlib.h libz.a)
warpglass_import(iconv iconv.h iconv)

warpglass_module(formats USES wg_report PRIVATE wg_gpu simdjson::simdjson sqlite zlib iconv duckdb)
