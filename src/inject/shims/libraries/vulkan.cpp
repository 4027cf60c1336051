// The calls of Vulkan that submit, draw, allocate, compile or wait.
#include "inject/shims/library_calls.hpp"

namespace warpglass {

constexpr const char* kDomain = "vulkan";
const Library kLibrary{kDomain, false, false};

FOLLOW_LOOKUP(vkGetInstanceProcAddr, 1)
FOLLOW_LOOKUP(vkGetDeviceProcAddr, 1)

TRACE(vkQueuePresentKHR, "present")

TRACE(vkCreateInstance, "set-up")
TRACE(vkCreateDevice, "set-up")
TRACE(vkCreateSwapchainKHR, "set-up")
TRACE(vkCreateShaderModule, "set-up")
TRACE(vkCreateGraphicsPipelines, "set-up")
TRACE(vkCreateComputePipelines, "set-up")
TRACE(vkAllocateMemory, "set-up")
TRACE(vkFreeMemory, "set-up")

TRACE(vkQueueSubmit, "submit")
TRACE(vkQueueSubmit2, "submit")
TRACE(vkQueueSubmit2KHR, "submit")
TRACE(vkQueueBindSparse, "submit")
TRACE(vkBeginCommandBuffer, "submit")
TRACE(vkEndCommandBuffer, "submit")

TRACE(vkCmdDraw, "draw")
TRACE(vkCmdDrawIndexed, "draw")
TRACE(vkCmdDrawIndirect, "draw")
TRACE(vkCmdDrawIndexedIndirect, "draw")
TRACE(vkCmdDispatch, "draw")
TRACE(vkCmdDispatchIndirect, "draw")
TRACE(vkCmdTraceRaysKHR, "draw")
TRACE(vkCmdBeginRenderPass, "draw")
TRACE(vkCmdEndRenderPass, "draw")
TRACE(vkCmdBeginRendering, "draw")
TRACE(vkCmdEndRendering, "draw")

TRACE(vkMapMemory, "transfer")
TRACE(vkUnmapMemory, "transfer")
TRACE(vkFlushMappedMemoryRanges, "transfer")
TRACE(vkCmdCopyBuffer, "transfer")
TRACE(vkCmdCopyImage, "transfer")
TRACE(vkCmdCopyBufferToImage, "transfer")
TRACE(vkCmdCopyImageToBuffer, "transfer")
TRACE(vkCmdBlitImage, "transfer")

TRACE(vkAcquireNextImageKHR, "wait")
TRACE(vkAcquireNextImage2KHR, "wait")
TRACE(vkWaitForFences, "wait")
TRACE(vkWaitSemaphores, "wait")
TRACE(vkQueueWaitIdle, "wait")
TRACE(vkDeviceWaitIdle, "wait")
TRACE(vkGetQueryPoolResults, "wait")

}  // namespace warpglass
