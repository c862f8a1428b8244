// Built twice, with the same code addresses but frames of different sizes.
#ifndef FRAME_BYTES
#define FRAME_BYTES 64
#endif

int plugin_call(void (*function)(const char *), const char *label) {
  volatile char frame[FRAME_BYTES];
  frame[0] = 1;
  function(label);
  return frame[0];
}
