#include "processor.h"

#include <errno.h>
#include <string.h>

// glibc keeps it rotated, and mixed with a secret from the thread's control block.
uintptr_t jump_stack_pointer(const struct __jmp_buf_tag *buffer) {
  enum { STACK_POINTER = 6, ROTATION = 17 };
  uintptr_t secret;
  __asm__("mov %%fs:0x30, %0" : "=r"(secret));
  uintptr_t stored = (uintptr_t)buffer->__jmpbuf[STACK_POINTER];
  return (stored >> ROTATION | stored << (64 - ROTATION)) ^ secret;
}

// Looks for `sub $N, %rsp`, with N in one byte or in four.
size_t prologue_locals_bytes(const uint8_t *code, size_t bytes) {
  for (const uint8_t *at = code; at + 4 <= code + bytes; at++) {
    if (memcmp(at, "\x48\x83\xec", 3) == 0) return at[3];
    if (memcmp(at, "\x48\x81\xec", 3) != 0 || at + 7 > code + bytes) continue;
    uint32_t wide = 0;
    memcpy(&wide, at + 3, sizeof wide);
    return wide;
  }
  return 0;
}

long kernel_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long fourth __asm__("r10") = d;
  register long fifth __asm__("r8") = e;
  register long sixth __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                   : "rcx", "r11", "memory");
  enum { LAST_ERROR = 4095 };
  if (number >= 0 || number < -LAST_ERROR) return number;
  errno = (int)-number;
  return -1;
}
