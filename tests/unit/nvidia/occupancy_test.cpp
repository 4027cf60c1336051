#include "nvidia/occupancy.hpp"

#include <cuda_occupancy.h>
#include <gtest/gtest.h>

namespace warpglass {
namespace {

int toolkit_blocks(const Architecture& architecture, const BlockResources& block) {
  cudaOccDeviceProp device;
  device.computeMajor = architecture.major;
  device.computeMinor = architecture.minor;
  device.maxThreadsPerBlock = kMaxBlockThreads;
  device.maxThreadsPerMultiprocessor = 32 * architecture.max_warps;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = architecture.shared_bytes;
  device.sharedMemPerBlockOptin = max_block_shared_bytes(architecture);
  device.reservedSharedMemPerBlock = architecture.shared_bytes - device.sharedMemPerBlockOptin;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = kMaxBlockThreads;
  function.numRegs = block.registers;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state,
                                                    block.threads, block.shared_bytes),
            CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

TEST(Occupancy, AgreesWithTheToolkitsCalculator) {
  for (const char* chip :
       {"tu102", "ga100", "ga102", "ga10b", "ad102", "gh100", "gb100", "gb110", "gb10b", "gb202"}) {
    const Architecture architecture = *architecture_of(chip);
    for (int64_t threads = 1; threads <= kMaxBlockThreads; threads += 31) {
      for (int64_t registers = 1; registers <= kMaxThreadRegisters; registers += 11) {
        for (int64_t shared = 0; shared <= max_block_shared_bytes(architecture); shared += 7001) {
          const BlockResources block{threads, registers, shared};
          ASSERT_EQ(compute_occupancy(architecture, block).blocks,
                    toolkit_blocks(architecture, block))
              << chip << ' ' << threads << ' ' << registers << ' ' << shared;
        }
      }
    }
  }
}

}  // namespace
}  // namespace warpglass
