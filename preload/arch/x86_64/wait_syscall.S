// Hooks syscall(). What is not of interest passes on by a jump: a call such as vfork or clone must not
// return through a frame of ours.
#include <sys/syscall.h>

        .weak   exit_by_syscall  // in leave_entry.S
        .hidden exit_by_syscall
        .weak   seccomp_by_syscall  // in hooks/seccomp.c
        .hidden seccomp_by_syscall

        .text
        .globl  syscall
        .type   syscall, @function
syscall:
        .cfi_startproc
        endbr64
        cmpl    $SYS_futex, %edi
        je      wait_futex
        cmpl    $SYS_exit_group, %edi
        je      exit_by_syscall
        cmpl    $SYS_seccomp, %edi
        je      seccomp_by_syscall
        jmp     *wait_next_syscall(%rip)
        .cfi_endproc
        .size   syscall, . - syscall

        .section .note.GNU-stack, "", @progbits
