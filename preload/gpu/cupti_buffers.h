// The buffers that CUPTI fills with activity records.
#pragma once

#include "preload/gpu/cupti_library.h"

// For cuptiActivityRegisterCallbacks. A full buffer is only queued.
void CUPTIAPI cupti_request_buffer(uint8_t **records, size_t *size, size_t *most_records);
void CUPTIAPI cupti_complete_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                                    size_t used);

bool cupti_holds_buffers(void);
// Turns the queued buffers into rows. One thread at a time.
void cupti_read_buffers(Ring *ring);
// CUPTI can go on asking for buffers after it was told to stop, and would hand them to its next client.
void cupti_refuse_buffers(void);
