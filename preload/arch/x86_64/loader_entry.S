// RTLD_NEXT, RTLD_DEFAULT and the search for a library depend on who calls the loader, so these hooks pass on
// by a jump, which keeps the program's return address.
  .macro loader_hook symbol
  .globl \symbol
  .type \symbol, @function
\symbol:
  .cfi_startproc
  endbr64
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  call \symbol\()_target
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  pop %rsi
  .cfi_adjust_cfa_offset -8
  pop %rdi
  .cfi_adjust_cfa_offset -8
  jmp *%rax
  .cfi_endproc
  .size \symbol, . - \symbol
  .endm

  .text
  loader_hook dlsym
  loader_hook dlopen

  .section .note.GNU-stack, "", @progbits
