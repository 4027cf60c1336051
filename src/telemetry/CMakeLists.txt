warpglass_module(telemetry USES wg_gpu wg_journal PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
