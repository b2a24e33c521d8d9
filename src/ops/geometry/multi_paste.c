#include "ops/geometry/canvas.h"
#include "ops/geometry/image.h"

/* Two parameters that each give a y and an x for every region: the first in pixels, the second as a
 * share of the extent. */
#define PAIRS(name, help)                                                                          \
    {                                                                                              \
        HR_PARAMETER(INT, name, help, HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, HR_EXTENT_RANGE),  \
            HR_PARAMETER(FLOAT, name "_rel", "The same, as shares of the extents.", HR_PER_SAMPLE, \
                         .max_count = HR_ANY_COUNT, .min = 0, .max = 1)                            \
    }

static const hr_parameter in_anchors[] =
    PAIRS("in_anchors", "Each region's top and left in its image. The default is 0.");
static const hr_parameter shapes[] = PAIRS(
    "shapes", "Each region's height and width. The default, or -1, is the rest of its image.");
static const hr_parameter out_anchors[] =
    PAIRS("out_anchors", "Each region's top and left on the canvas. The default is 0.");
static const hr_parameter in_ids =
    HR_PARAMETER(INT, "in_ids",
                 "The sample of the batch that each region comes from. By default, there is a "
                 "region from each input.",
                 HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, .min = 0, .max = INT32_MAX);
static const hr_parameter output_size =
    HR_PARAMETER(INT, "output_size",
                 "The canvas's height and width. A third value is ignored. The default is the "
                 "images', which must then agree.",
                 HR_PER_SAMPLE, .max_count = 3, .min = 0, .max = HR_IMAGE_MAX_EXTENT);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static const hr_layouts layouts = {"an image (HWC)", (const char *const[]){"HWC", NULL}};

static hr_error *check(const hr_call *call) {
    if (hr_given(call, &in_ids) && call->input_count > 1)
        return hr_fail(HR_ERROR_ARGUMENT, "with `in_ids`, it takes one input");
    HR_TRY(hr_exclusive(call, &in_anchors[0], &in_anchors[1]));
    HR_TRY(hr_exclusive(call, &shapes[0], &shapes[1]));
    return hr_exclusive(call, &out_anchors[0], &out_anchors[1]);
}

static hr_error *check_pairs(const hr_call *call, const hr_parameter pair[2], int regions) {
    const hr_parameter *given = &pair[hr_given(call, &pair[1])];
    if (!hr_given(call, given) || hr_count(call, given) == 2 * (int64_t)regions)
        return NULL;
    return hr_fail(HR_ERROR_DATA, "`%s` has %d values, but there are %d region(s)", given->name,
                   hr_count(call, given), regions);
}

/* A share of the extent is rounded down to whole pixels, or up if `rounds_up`. */
static int64_t coordinate(const hr_call *call, const hr_parameter pair[2], int at, int64_t extent,
                          bool rounds_up) {
    if (!hr_given(call, &pair[1]))
        return (int64_t)hr_number_at(call, &pair[0], at);
    float pixels = (float)hr_number_at(call, &pair[1], at) * (float)extent;
    return (int64_t)(rounds_up ? ceilf(pixels) : pixels);
}

static hr_error *check_source(const hr_call *call, const hr_tensor *source) {
    const hr_tensor *first = call->inputs[0];
    if (source->dtype != first->dtype || source->ndim != 3 ||
        strcmp(hr_image_layout(source), "HWC") != 0)
        return hr_fail(HR_ERROR_DATA, "expected HWC images of one type, or clips of them");
    if (source->shape[2] != first->shape[2])
        return hr_fail(HR_ERROR_DATA, "the images have %d and %d channels", (int)first->shape[2],
                       (int)source->shape[2]);
    if (!hr_given(call, &output_size) && !hr_tensor_same_shape(source, first))
        return hr_fail(HR_ERROR_DATA, "images of different sizes need `output_size`");
    return NULL;
}

static hr_error *add_region(const hr_call *call, hr_paste_job *job, int region, hr_text *sources) {
    hr_tensor other;
    const hr_tensor *source = &other, *canvas = call->outputs[0];
    if (hr_given(call, &in_ids))
        HR_TRY(hr_batch_sample(call, (int)hr_number_at(call, &in_ids, region), &other));
    else
        source = call->inputs[region];
    HR_TRY(check_source(call, source));
    if (source->source)
        hr_text_append(sources, "%s%s", sources->length ? ";" : "", source->source);
    hr_box box = {.end = {0, 0, source->shape[2]}};
    int64_t origin[HR_MAX_DIMENSIONS] = {0};
    for (int d = 0; d < 2; d++) {
        int64_t start = coordinate(call, in_anchors, 2 * region + d, source->shape[d], false);
        int64_t length = coordinate(call, shapes, 2 * region + d, source->shape[d], true);
        if (length == -1 || !(hr_given(call, &shapes[0]) || hr_given(call, &shapes[1])))
            length = source->shape[d] - start;
        box.begin[d] = coordinate(call, out_anchors, 2 * region + d, canvas->shape[d], false);
        box.end[d] = box.begin[d] + length;
        origin[d] = box.begin[d] - start;
        if (start < 0 || length < 0 || start + length > source->shape[d])
            return hr_fail(HR_ERROR_DATA, "region %d reaches outside its image", region);
        if (box.begin[d] < 0 || box.end[d] > canvas->shape[d])
            return hr_fail(HR_ERROR_DATA, "region %d reaches outside the canvas", region);
    }
    hr_add_piece(call, job, source, origin, &box);
    return NULL;
}

/* The canvas's source is those of its regions, with semicolons between them. */
static hr_error *add_regions(const hr_call *call, hr_paste_job *job, int regions) {
    hr_text sources = {0};
    hr_error *error = NULL;
    for (int i = 0; i < regions && !error; i++)
        error = add_region(call, job, i, &sources);
    void *kept = NULL;
    if (!error && (sources.length || sources.failed))
        error =
            sources.failed ? hr_out_of_memory() : hr_call_allocate(call, sources.length + 1, &kept);
    if (!error && kept)
        call->outputs[0]->source = memcpy(kept, sources.data, sources.length + 1);
    hr_text_free(&sources);
    return error;
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_tensor *canvas = call->outputs[0];
    int regions = hr_given(call, &in_ids) ? hr_count(call, &in_ids) : call->input_count;
    HR_TRY(check_source(call, call->inputs[0]));
    HR_TRY(check_pairs(call, in_anchors, regions));
    HR_TRY(check_pairs(call, shapes, regions));
    HR_TRY(check_pairs(call, out_anchors, regions));
    hr_shape_like(canvas, call->inputs[0]);
    canvas->dtype = hr_dtype_or(call, &dtype, canvas->dtype);
    for (int d = 0; d < 2 && hr_given(call, &output_size); d++)
        canvas->shape[d] = (int64_t)hr_number_at(call, &output_size, d);
    HR_TRY(hr_begin_canvas(call, job, hr_min(regions, HR_MAX_PIECES) + 1, NULL));
    HR_TRY(add_regions(call, job, regions));
    hr_finish_canvas(job);
    return NULL;
}

const hr_operator hr_op_multi_paste = {
    .name = "multi_paste",
    .help = "Pastes up to 1,023 regions of images on a black canvas, the later ones on top, as for "
            "mosaics and CutMix.",
    .devices = HR_ON_BOTH,
    .min_inputs = 1,
    .max_inputs = HR_MAX_EDGES - 1,
    .outputs = 1,
    .inputs = HR_INPUTS({HR_DATA, &layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&in_ids, &in_anchors[0], &in_anchors[1], &shapes[0], &shapes[1],
                                &out_anchors[0], &out_anchors[1], &output_size, &dtype),
    .check = check,
    .batch = &hr_reaches_other_samples,
    .prepare = prepare,
    .kernel = &hr_paste_kernel,
};
