warpglass_module(base USES fmt::fmt PRIVATE Threads::Threads)
