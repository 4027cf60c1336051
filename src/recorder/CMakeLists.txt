warpglass_module(recorder USES wg_journal wg_gpu PRIVATE Threads::Threads)

file(GLOB parts CONFIGURE_DEPENDS */module.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
