#include "ops/tensor/axes.h"
#include "ops/video/decoding.h"

enum { INDEX, DECODE, KEEP_PLANES };

static const hr_parameter work = HR_PARAMETER(
    STRING, "work",
    "`index` reads no more than a reader would to start, `decode` decodes every frame, and "
    "`keep_planes` also gives their samples, without padding.",
    .choices = HR_CHOICES("index", "decode", "keep_planes"));

/* Decoding in parts keeps a long video's packets from all being in memory twice. */
enum { FRAMES_A_PART = 4096 };

typedef struct inspection {
    const hr_call *call;
    const hr_video_facts *facts;
    int depth;
    size_t kept_bytes;
} inspection;

static int plane_extent(int extent, int shift, int plane) {
    return plane ? (extent + (1 << shift) - 1) >> shift : extent;
}

static hr_error *keep_planes(inspection *seen, const hr_video_picture *picture) {
    hr_tensor *kept = seen->call->outputs[2];
    size_t row_bytes[3], rows[3], frame_bytes = 0;
    for (int p = 0; p < picture->plane_count; p++) {
        rows[p] = (size_t)plane_extent(seen->facts->height, picture->chroma_shift_y, p);
        row_bytes[p] = (size_t)plane_extent(seen->facts->width, picture->chroma_shift_x, p)
                       << (picture->depth > 8);
        frame_bytes += rows[p] * row_bytes[p];
    }
    if (!seen->kept_bytes) {
        kept->shape[0] = (int64_t)frame_bytes * seen->facts->frame_count;
        HR_TRY(hr_allocate_output(seen->call, 2));
    }
    if (kept->shape[0] != (int64_t)frame_bytes * seen->facts->frame_count)
        return hr_fail(HR_ERROR_DATA, "its pixel format changes");
    for (int p = 0; p < picture->plane_count; p++)
        for (size_t y = 0; y < rows[p]; y++, seen->kept_bytes += row_bytes[p])
            memcpy((char *)kept->data + seen->kept_bytes,
                   picture->planes[p] + (ptrdiff_t)y * picture->strides[p], row_bytes[p]);
    return NULL;
}

static hr_error *note_picture(void *context, int32_t frame, const hr_video_picture *picture) {
    inspection *seen = context;
    seen->depth = picture->depth;
    return hr_integer(seen->call, &work) == KEEP_PLANES ? keep_planes(seen, picture) : NULL;
}

static hr_error *decode_all(const hr_call *call, hr_open_video *video, inspection *seen) {
    int32_t frames[FRAMES_A_PART];
    for (int32_t first = 0; first < video->facts.frame_count; first += FRAMES_A_PART) {
        int count = hr_min(video->facts.frame_count - first, FRAMES_A_PART);
        hr_bytes cut;
        for (int i = 0; i < count; i++)
            frames[i] = first + i;
        HR_TRY(hr_video_make_cut(video, frames, (size_t)count, 0, hr_call_allocator(call), &cut));
        HR_TRY(hr_video_decode(call->state, (const hr_video_cut *)cut.data, note_picture, seen));
    }
    return NULL;
}

static hr_error *inspect(const hr_call *call, hr_open_video *video, void *context) {
    const hr_video_facts *facts = &video->facts;
    inspection seen = {call, facts};
    hr_shape_like(call->outputs[2], &(hr_tensor){.dtype = HR_UINT8, .ndim = 1});
    HR_TRY(hr_allocate_output(call, 2));
    if (hr_integer(call, &work) != INDEX)
        HR_TRY(decode_all(call, video, &seen));
    int keyframes = 0;
    for (int32_t i = 0; i < facts->frame_count; i++)
        keyframes += facts->frames[i].is_keyframe;
    bool transposes = facts->turn.transposes;
    const double numbers[] = {facts->frame_count,
                              transposes ? facts->width : facts->height,
                              transposes ? facts->height : facts->width,
                              facts->duration,
                              keyframes,
                              transposes || facts->turn.flips_x || facts->turn.flips_y,
                              seen.depth};
    HR_TRY(hr_write_numbers(call, 0, HR_FLOAT64, numbers, HR_FLOAT64, HR_COUNT_OF(numbers)));
    return hr_write_numbers(call, 1, HR_UINT8, facts->codec, HR_UINT8, strlen(facts->codec));
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes file;
    HR_TRY(hr_input_bytes(call, "a file's bytes", &file));
    return hr_with_video_bytes(call, file, inspect, NULL);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    return hr_video_decoders_create(state);
}

const hr_operator hr_op_inspect_video = {
    .name = "_inspect_video",
    .help = "Gives each file's frames, upright height and width, seconds, keyframes, whether it is "
            "turned, and its bits a sample if it was decoded. Then its codec's name, and planes.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 3,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&work),
    .create = create,
    .destroy = hr_video_decoders_destroy,
    .prepare = prepare,
};
