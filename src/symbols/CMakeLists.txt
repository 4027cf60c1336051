# elfutils is under the LGPL, so it is linked dynamically.
warpglass_import(elfutils_dw elfutils/libdw.h libdw.so)
warpglass_import(elfutils_elf libelf.h libelf.so)
warpglass_module(symbols USES wg_base wg_stacks PRIVATE elfutils_dw elfutils_elf)
