#include "preload/sampler/collection.h"

#include "preload/sampler/python_stack.h"

bool suspect_is_collecting(Suspect *suspect, const PythonLayout *layout, Sighting sighting) {
  uintptr_t frame = python_innermost_frame(layout, sighting.thread);
  if (suspect->collection != sighting.collection || suspect->thread != sighting.thread)
    *suspect = (Suspect){.collection = sighting.collection,
                         .thread = sighting.thread,
                         .frame = frame,
                         .position = python_frame_position(layout, frame),
                         .work_calls = sighting.work_calls,
                         .is_bystander = !sighting.is_attached};
  if (python_frame_position(layout, suspect->frame) != suspect->position ||
      sighting.work_calls != suspect->work_calls)
    suspect->is_bystander = true;
  return !suspect->is_bystander && sighting.is_attached && frame == suspect->frame;
}
