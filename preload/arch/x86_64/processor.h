// What the recorder must know about x86-64. Each folder of arch/ has a header of this name, and the build
// picks one. Its assembly files hold the hooks that must pass their calls on by a jump.
#pragma once

#include <elf.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
  PAGE_BYTES = 4096,
  ADDRESS_BITS = 47,  // of a program's own addresses
};

// The versions of the C library's symbols.
#define DLSYM_VERSION "GLIBC_2.2.5"
#define CONDITION_VERSION "GLIBC_2.3.2"

// Whether a relocation fills a slot through which a binary calls an imported function.
static inline bool relocation_is_import(uint32_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

// As libunwind names it.
#define FRAME_POINTER_REGISTER UNW_X86_64_RBP

// Where a call's return address lies, by the stack pointer after its return, and by its frame pointer.
static inline uintptr_t return_slot_by_stack(uintptr_t stack_pointer) {
  return stack_pointer - sizeof(uintptr_t);
}
static inline uintptr_t return_slot_by_frame(uintptr_t frame_pointer) {
  return frame_pointer + sizeof(uintptr_t);
}

// What a walk of another thread's stack begins with. One that is not known is 0.
typedef struct {
  uintptr_t instruction, stack, frame;
} Registers;

static inline Registers registers_at_signal(const ucontext_t *context) {
  const greg_t *saved = context->uc_mcontext.gregs;
  return (Registers){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP], (uintptr_t)saved[REG_RBP]};
}

enum {
  DWARF_FRAME_POINTER = 6,
  DWARF_STACK_POINTER = 7,
  RED_ZONE_BYTES = 128,  // below the stack pointer, and still in use
};

enum {
  PROLOGUE_BYTES = 64,
  MAX_PUSHED_BYTES = 56,  // five saved registers, and a system call's seventh argument with its padding
  FRAME_ALIGNMENT = 16,
};

// How much room the code makes for local variables, given its bytes from where the frame pointer has been
// set.
size_t prologue_locals_bytes(const uint8_t *code, size_t bytes);

// From this release on, a CPU timer's signal is raised on the way back to user code, and interrupts no call.
enum { QUIET_TIMERS_MAJOR = 5, QUIET_TIMERS_MINOR = 10 };

// As the system call rt_sigaction takes it.
typedef struct {
  void *handler;
  unsigned long flags;
  void *restorer;
  uint64_t mask;
} KernelSignalAction;

// The stack pointer that a longjmp to this buffer restores.
uintptr_t jump_stack_pointer(const struct __jmp_buf_tag *buffer);

// As syscall(), without the C library.
long kernel_syscall(long number, long a, long b, long c, long d, long e, long f);
