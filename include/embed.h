#pragma once

// At file scope, defines `const char name[]` as a file's text and a final NUL. The path counts from the
// repository's root. The name is private to its source file.
#define EMBED(name, path)                \
  __asm__(".pushsection .rodata\n" #name \
          ":\n"                          \
          ".incbin \"" path              \
          "\"\n"                         \
          ".byte 0\n"                    \
          ".popsection");                \
  extern const char name[] __attribute__((visibility("hidden")))
