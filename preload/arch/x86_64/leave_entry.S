// Each hook calls before_leaving, and jumps to its result with the arguments as they came: some are variadic.
#include "preload/base/leaving_calls.h"

  .macro leaving_hook symbol
  .globl \symbol
  .type \symbol, @function
\symbol:
  .cfi_startproc
  endbr64
  .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  lea leaving_\symbol(%rip), %rdx
  call before_leaving
  mov %rax, %r11
  .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size \symbol, . - \symbol
  .endm

#define ENTRY(symbol, before) leaving_hook symbol;
  .text
  LEAVING_CALLS(ENTRY)
  leaving_hook exit_by_syscall
  .hidden exit_by_syscall

  .section .note.GNU-stack, "", @progbits
