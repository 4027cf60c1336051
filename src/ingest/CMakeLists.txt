warpglass_module(ingest USES wg_journal wg_gpu wg_report)

file(GLOB parts CONFIGURE_DEPENDS */module.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
