find_package(ftxui REQUIRED)
warpglass_module(base . USES fmt::fmt PRIVATE Threads::Threads ftxui::screen)
