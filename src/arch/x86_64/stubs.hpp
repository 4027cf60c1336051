// The assembly through which the shims take over a function.
#pragma once

// A stub passes its row in xmm7, which no traced function uses, plus 1 if it was handed out.
#define WARPGLASS_STUB(label, row)                               \
  ".type " label ", @function\n" label                           \
  ":\n.cfi_startproc\nendbr64\n"                                 \
  "lea " row                                                     \
  "(%rip), %rax\nmovq %rax, %xmm7\njmp warpglass_library_call\n" \
  ".cfi_endproc\n.size " label ", . - " label "\n"

// `dlsym` asks warpglass_route_lookup where to go, and jumps there with its arguments unchanged.
#define WARPGLASS_DLSYM_STUB                \
  ".pushsection .text\n.globl dlsym\n"      \
  ".type dlsym, @function\ndlsym:\n"        \
  ".cfi_startproc\nendbr64\n"               \
  "push %rdi\n.cfi_adjust_cfa_offset 8\n"   \
  "push %rsi\n.cfi_adjust_cfa_offset 8\n"   \
  "push %rax\n.cfi_adjust_cfa_offset 8\n"   \
  "call warpglass_route_lookup\npop %rsi\n" \
  ".cfi_adjust_cfa_offset -8\npop %rsi\n"   \
  ".cfi_adjust_cfa_offset -8\npop %rdi\n"   \
  ".cfi_adjust_cfa_offset -8\njmp *%rax\n"  \
  ".cfi_endproc\n.size dlsym, . - dlsym\n"  \
  ".popsection\n"
