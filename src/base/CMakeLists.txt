warpglass_module(base USES fmt::fmt)
