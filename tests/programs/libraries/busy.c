// A library that only computes.
__attribute__((visibility("default"))) void run(void);
void run(void) {
  for (volatile int i = 0; i < 1000000; i++) continue;  // @busy
}
