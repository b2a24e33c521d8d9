/* A GPU's optical flow engine, set up for frames of one size. One thread may use it at a time. */
#pragma once

#include "device/device.h"

typedef enum hr_flow_effort { HR_FLOW_SLOW, HR_FLOW_MEDIUM, HR_FLOW_FAST } hr_flow_effort;

typedef struct hr_flow_settings {
    int width, height;
    int grid, hint_grid; /* pixels a side for each vector; 0 for no hints */
    hr_flow_effort effort;
} hr_flow_settings;

/* A frame is RGBA bytes. A vector is two int16_t, x and y, in 32nds of a pixel. */
typedef enum hr_flow_role {
    HR_FLOW_FRAME,
    HR_FLOW_REFERENCE,
    HR_FLOW_VECTORS, /* from places in the frame to where they are in the reference */
    HR_FLOW_HINTS,
    HR_FLOW_ROLES,
} hr_flow_role;

typedef struct hr_flow_buffer {
    void *data;
    size_t pitch; /* from row to row, in bytes */
} hr_flow_buffer;

typedef struct hr_flow_engine hr_flow_engine;

/* If `*engine` gets set, it must be closed even after a failure. */
hr_error *hr_flow_engine_open(hr_device *device, const hr_flow_settings *settings,
                              hr_flow_engine **engine);
void hr_flow_engine_close(hr_flow_engine *engine);
hr_flow_buffer hr_flow_engine_buffer(const hr_flow_engine *engine, hr_flow_role role);
/* Queues the search for the vectors. If it `follows_on`, it starts from the last ones found. */
hr_error *hr_flow_engine_run(hr_flow_engine *engine, hr_stream stream, bool follows_on);
