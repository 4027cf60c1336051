// CUPTI's activity records: which kinds we ask for, and their translation into our own.
#pragma once

#include <cupti.h>

#include "inject/core/texts.hpp"
#include "journal/gpu_records.hpp"

namespace warpglass {

// Whether devices, contexts and streams exist that CUPTI has not told us of.
enum class ExistingObjects { kNone, kList };

void enable_activities(bool on, ExistingObjects existing);

// Whether CUPTI has filled in all of a record that it still holds.
bool is_finished(const CUpti_Activity& activity);

void record_activity(const CUpti_Activity& activity);

// For a part of the collector that chooses kernels by their time. Set before CUDA starts.
extern constinit void (*kernel_observer)(const Text& name, const KernelRecord& kernel);

}  // namespace warpglass
