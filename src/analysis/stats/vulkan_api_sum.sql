-- Vulkan calls
FROM call_summary(['vulkan'])
