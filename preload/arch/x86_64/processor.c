#include "processor.h"

#include <errno.h>

// glibc keeps it rotated, and mixed with a secret from the thread's control block.
uintptr_t jump_stack_pointer(const struct __jmp_buf_tag *buffer) {
  enum { STACK_POINTER = 6, ROTATION = 17 };
  uintptr_t secret;
  __asm__("mov %%fs:0x30, %0" : "=r"(secret));
  uintptr_t stored = (uintptr_t)buffer->__jmpbuf[STACK_POINTER];
  return (stored >> ROTATION | stored << (64 - ROTATION)) ^ secret;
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
