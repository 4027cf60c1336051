// The counter libraries are the user's, and may be older than our headers. CUPTI refuses parameters
// that are larger than those it knows, so these end before the fields that we do not read.
#pragma once

#include <cupti_profiler_host.h>

#undef CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE
#define CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE \
  CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_GetMetricProperties_Params, metricType)
