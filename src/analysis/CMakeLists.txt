warpglass_module(analysis USES wg_report wg_gpu wg_render)

# Each part adds its own libraries and embedded files.
file(GLOB parts CONFIGURE_DEPENDS */module.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
