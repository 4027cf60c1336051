warpglass_module(stacks)
