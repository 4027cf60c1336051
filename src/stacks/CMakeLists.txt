warpglass_module(python_stacks python USES wg_arch)

# elfutils is under the LGPL, so it is linked dynamically.
warpglass_import(elfutils_dw elfutils/libdw.h libdw.so)
warpglass_import(elfutils_elf libelf.h libelf.so)
warpglass_module(symbols symbols USES wg_base wg_arch PRIVATE elfutils_dw elfutils_elf)
