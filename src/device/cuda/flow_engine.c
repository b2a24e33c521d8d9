/* The driver's optical flow library, which is opened at run time. No distribution packages its
 * headers, so what is needed of version 2.0 of its binary interface is declared here. */
#include "device/flow_engine.h"

#include "base/portable.h"
#include "device/backends.h"
#include "device/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { INTERFACE_VERSION = 0x20, FINDS_FLOW = 1, LINEAR_MEMORY = 2 };
enum { FOR_INPUT = 1, FOR_OUTPUT = 2, FOR_HINTS = 3, RGBA_BYTES = 3, SHORT_PAIRS = 5 };
enum { GRIDS = 0, HINT_GRIDS = 1, LEAST_WIDTH = 4, LEAST_HEIGHT, MOST_WIDTH, MOST_HEIGHT };

typedef struct session_setup {
    uint32_t width, height, grid, hint_grid, task, speed, takes_hints, gives_costs;
    void *private_data;
    uint32_t disparity_range, takes_regions;
} session_setup;

typedef struct buffer_setup {
    uint32_t width, height, use, format;
} buffer_setup;

typedef struct buffer_pitches {
    uint32_t planes[3][2], plane_count;
} buffer_pitches;

typedef struct search_inputs {
    void *frame, *reference, *hints;
    uint32_t starts_afresh, unused;
    void *private_data;
    uint32_t also_unused, region_count;
    void *regions;
} search_inputs;

typedef struct search_outputs {
    void *vectors, *costs, *private_data;
} search_outputs;

/* A status of 0 is success. */
static struct {
    int (*create)(CUcontext context, void **session);
    int (*set_up)(void *session, const session_setup *setup);
    int (*create_buffer)(void *session, const buffer_setup *setup, int memory, void **buffer);
    void *(*array_of)(void *buffer);
    void *(*address_of)(void *buffer);
    int (*get_pitches)(void *buffer, buffer_pitches *pitches);
    int (*set_streams)(void *session, CUstream input, CUstream output);
    int (*search)(void *session, const search_inputs *inputs, search_outputs *outputs);
    int (*destroy_buffer)(void *buffer);
    int (*destroy)(void *session);
    int (*get_error)(void *session, char *text, uint32_t *size);
    int (*get_limits)(void *session, int question, uint32_t *values, uint32_t *count);
} library;

struct hr_flow_engine {
    hr_device *device;
    hr_stream stream;
    void *session, *handles[HR_FLOW_ROLES];
    hr_flow_buffer buffers[HR_FLOW_ROLES];
};

static void load(void) {
    void *opened = dlopen("libnvidia-opticalflow.so.1", RTLD_NOW | RTLD_LOCAL);
    void *symbol = opened ? dlsym(opened, "NvOFAPICreateInstanceCuda") : NULL;
    int (*fill)(uint32_t version, void *functions);
    memcpy(&fill, &symbol, sizeof symbol);
    if (fill && fill(INTERFACE_VERSION, &library))
        library.create = NULL;
}

static hr_error *check(int status, const char *action) {
    return status ? hr_fail(HR_ERROR_DEVICE, "the GPU's optical flow engine cannot %s (error %d)",
                            action, status)
                  : NULL;
}

enum { MOST_ANSWERS = 16 };

static uint32_t ask(const hr_flow_engine *engine, int question, uint32_t answers[MOST_ANSWERS]) {
    uint32_t count = 0;
    if (library.get_limits(engine->session, question, NULL, &count) || count > MOST_ANSWERS ||
        library.get_limits(engine->session, question, answers, &count))
        return 0;
    return count;
}

static hr_error *check_grid(const hr_flow_engine *engine, int question, int grid) {
    uint32_t grids[MOST_ANSWERS];
    for (uint32_t i = ask(engine, question, grids); i-- > 0;)
        if (grids[i] == (uint32_t)grid)
            return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "this GPU's optical flow engine has no %s grid of %d",
                   question == GRIDS ? "output" : "hint", grid);
}

static hr_error *check_settings(const hr_flow_engine *engine, const hr_flow_settings *s) {
    int sides[4];
    for (int i = 0; i < 4; i++) {
        uint32_t answers[MOST_ANSWERS] = {0};
        ask(engine, LEAST_WIDTH + i, answers);
        sides[i] = (int)answers[0];
    }
    if (s->width < sides[0] || s->height < sides[1] || s->width > sides[2] || s->height > sides[3])
        return hr_fail(HR_ERROR_DATA,
                       "the frames are %d x %d, but this GPU's optical flow engine takes from %d x "
                       "%d to %d x %d",
                       s->width, s->height, sides[0], sides[1], sides[2], sides[3]);
    HR_TRY(check_grid(engine, GRIDS, s->grid));
    return s->hint_grid ? check_grid(engine, HINT_GRIDS, s->hint_grid) : NULL;
}

static hr_error *create_buffer(hr_flow_engine *engine, const hr_flow_settings *s,
                               hr_flow_role role) {
    const int grid = role == HR_FLOW_VECTORS ? s->grid : role == HR_FLOW_HINTS ? s->hint_grid : 1;
    if (!grid)
        return NULL;
    const buffer_setup setup = {hr_divide_up((uint32_t)s->width, (uint32_t)grid),
                                hr_divide_up((uint32_t)s->height, (uint32_t)grid),
                                role == HR_FLOW_VECTORS ? FOR_OUTPUT
                                : role == HR_FLOW_HINTS ? FOR_HINTS
                                                        : FOR_INPUT,
                                role < HR_FLOW_VECTORS ? RGBA_BYTES : SHORT_PAIRS};
    void **handle = &engine->handles[role];
    buffer_pitches pitches;
    HR_TRY(check(library.create_buffer(engine->session, &setup, LINEAR_MEMORY, handle),
                 "allocate memory"));
    HR_TRY(check(library.get_pitches(*handle, &pitches), "describe its memory"));
    engine->buffers[role] = (hr_flow_buffer){library.address_of(*handle), pitches.planes[0][0]};
    return NULL;
}

static hr_error *start_session(hr_flow_engine *engine, const hr_flow_settings *s) {
    static const uint32_t speeds[] = {
        [HR_FLOW_SLOW] = 5, [HR_FLOW_MEDIUM] = 10, [HR_FLOW_FAST] = 20};
    const session_setup setup = {(uint32_t)s->width,     (uint32_t)s->height, (uint32_t)s->grid,
                                 (uint32_t)s->hint_grid, FINDS_FLOW,          speeds[s->effort],
                                 s->hint_grid > 0};
    HR_TRY(check(library.create(((hr_cuda_device *)engine->device)->context, &engine->session),
                 "start, and the GPU may have none"));
    HR_TRY(check_settings(engine, s));
    HR_TRY(check(library.set_streams(engine->session, engine->stream, engine->stream),
                 "take a stream"));
    HR_TRY(check(library.set_up(engine->session, &setup), "take these arguments"));
    for (int role = 0; role < HR_FLOW_ROLES; role++)
        HR_TRY(create_buffer(engine, s, (hr_flow_role)role));
    return NULL;
}

hr_error *hr_flow_engine_open(hr_device *device, const hr_flow_settings *settings,
                              hr_flow_engine **result) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (device == &hr_emulated_device)
        return hr_fail(HR_ERROR_DEVICE, "the emulated GPU has no optical flow engine");
    pthread_once(&once, load);
    if (!library.create)
        return hr_fail(HR_ERROR_DEVICE,
                       "libnvidia-opticalflow.so.1 was not found, or is too old; a container "
                       "needs `video` in its NVIDIA_DRIVER_CAPABILITIES");
    hr_flow_engine *engine = *result = calloc(1, sizeof *engine);
    if (!engine)
        return hr_out_of_memory();
    engine->device = device;
    HR_TRY(device->methods->create_stream(device, &engine->stream));
    hr_cuda_enter(device);
    hr_error *error = start_session(engine, settings);
    hr_cuda_leave(CUDA_SUCCESS);
    return error;
}

void hr_flow_engine_close(hr_flow_engine *engine) {
    if (!engine)
        return;
    hr_cuda_enter(engine->device);
    for (int role = 0; role < HR_FLOW_ROLES; role++)
        if (engine->handles[role])
            library.destroy_buffer(engine->handles[role]);
    if (engine->session)
        library.destroy(engine->session);
    hr_cuda_leave(CUDA_SUCCESS);
    if (engine->stream)
        engine->device->methods->destroy_stream(engine->device, engine->stream);
    free(engine);
}

hr_flow_buffer hr_flow_engine_buffer(const hr_flow_engine *engine, hr_flow_role role) {
    return engine->buffers[role];
}

hr_error *hr_flow_engine_run(hr_flow_engine *engine, hr_stream stream, bool follows_on) {
    void *const *handles = engine->handles;
    const search_inputs inputs = {handles[HR_FLOW_FRAME], handles[HR_FLOW_REFERENCE],
                                  handles[HR_FLOW_HINTS], !follows_on};
    search_outputs outputs = {handles[HR_FLOW_VECTORS]};
    HR_TRY(hr_device_order(engine->device, stream, engine->stream));
    hr_cuda_enter(engine->device);
    const int status = library.search(engine->session, &inputs, &outputs);
    hr_cuda_leave(CUDA_SUCCESS);
    HR_TRY(check(status, "run"));
    return hr_device_order(engine->device, engine->stream, stream);
}
