#include "ops/decoders/decoding.h"

#include "codecs/jpeg/cpu.h"

const hr_parameter hr_output_type =
    HR_PARAMETER(INT, "output_type",
                 "`types.RGB`, `BGR`, `GRAY`, `YCbCr`, or `ANY_DATA` for the file's own channels.",
                 .max = HR_COLOUR_AS_STORED, .initial = HR_NUMBERS(HR_COLOUR_RGB));
const hr_parameter hr_adjust_orientation =
    HR_PARAMETER(BOOL, "adjust_orientation", "Turns the image upright, as its EXIF data says.",
                 .initial = HR_NUMBERS(1));
const hr_parameter hr_adjust_tiff_orientation =
    HR_PARAMETER(BOOL, "adjust_tiff_orientation",
                 "Turns a TIFF as Pillow does, by its tag or else its XMP data, even without "
                 "`adjust_orientation`.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_decoded_dtype = HR_PARAMETER(
    DTYPE, "dtype", "`types.UINT8`, `UINT16` or `FLOAT`. White is the largest integer, or 1.",
    .initial = HR_NUMBERS(HR_UINT8));
const hr_parameter hr_max_pixels =
    HR_PARAMETER(INT, "max_pixels", "A larger image is refused before any memory is taken for it.",
                 .min = 1, .max = 0x1p48, .initial = HR_NUMBERS(HR_DEFAULT_MAX_PIXELS));
const hr_parameter hr_allow_truncated = HR_PARAMETER(
    BOOL, "allow_truncated",
    "Decodes what there is of a file that is cut short, and ignores a PNG's checksums.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_palette_indices = HR_PARAMETER(
    BOOL, "palette_indices",
    "For masks: gives one channel, with a palette's indices or a gray image's values, unscaled.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_use_fast_idct =
    HR_PARAMETER(BOOL, "use_fast_idct", "JPEG is always decoded with the accurate transform.",
                 HR_ONLY_DEFAULT, .initial = HR_NUMBERS(0));

hr_error *hr_peek_at_image(const hr_call *call, hr_bytes *file, hr_image_header *header) {
    HR_TRY(hr_input_bytes(call, "a file's bytes", file));
    HR_TRY(hr_image_read_header(*file, header));
    if (header->tiff_orientation && hr_flag(call, &hr_adjust_tiff_orientation))
        header->orientation = header->tiff_orientation;
    else if (!hr_flag(call, &hr_adjust_orientation))
        header->orientation = 1;
    return NULL;
}

hr_error *hr_check_pixel_count(const hr_call *call, const hr_image_header *header) {
    double limit = hr_number(call, &hr_max_pixels);
    if ((double)header->height * header->width <= limit)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "the image is %d x %d, over the limit of %.0f pixels (`max_pixels`)",
                   header->width, header->height, limit);
}

hr_error *hr_check_decoder(const hr_call *call) {
    hr_dtype dtype = (hr_dtype)hr_integer(call, &hr_decoded_dtype);
    if (dtype == HR_UINT8 || dtype == HR_UINT16 || dtype == HR_FLOAT32)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "`dtype` must be uint8, uint16 or float32, not %s",
                   hr_dtype_name(dtype));
}

static hr_error *check_conversion(const hr_decode_job *job) {
    const hr_image_header *header = &job->header;
    if (header->dtype == HR_FLOAT32 && job->dtype != HR_FLOAT32)
        return hr_fail(HR_ERROR_DATA,
                       "the %s has floating-point, signed or 32-bit samples, which "
                       "need dtype=types.FLOAT",
                       header->codec->name);
    if (job->keeps_indices && !header->has_palette && header->channels > 2)
        return hr_fail(HR_ERROR_DATA,
                       "`palette_indices` is set, but the %s has colours and no palette",
                       header->codec->name);
    if (job->keeps_indices && header->dtype == HR_UINT16 && job->dtype == HR_UINT8)
        return hr_fail(HR_ERROR_DATA, "the mask has 16 bits, which need dtype=types.UINT16");
    return NULL;
}

hr_error *hr_begin_decode_job(const hr_call *call, hr_decode_job *job) {
    HR_TRY(hr_peek_at_image(call, &job->file, &job->header));
    HR_TRY(hr_check_pixel_count(call, &job->header));
    hr_upright_size(&job->header, &job->height, &job->width);
    job->dtype = (hr_dtype)hr_integer(call, &hr_decoded_dtype);
    job->allows_truncation = hr_flag(call, &hr_allow_truncated);
    job->keeps_indices = hr_flag(call, &hr_palette_indices);
    job->colour =
        job->keeps_indices ? HR_COLOUR_GRAY : (hr_colour)hr_integer(call, &hr_output_type);
    job->is_baseline = (call->placement == HR_MIXED || hr_jpeg_baseline_is_available()) &&
                       job->header.codec == &hr_jpeg_codec && job->dtype == HR_UINT8 &&
                       hr_jpeg_describe_job(job->file, &job->jpeg);
    return check_conversion(job);
}

static void narrow(void *opaque, const hr_rect *part) {
    hr_decode_job *job = opaque;
    hr_rect window = job->window;
    hr_rect needed =
        part ? *part : (hr_rect){0, 0, window.bottom - window.top, window.right - window.left};
    if (needed.top == needed.bottom || needed.left == needed.right)
        needed = (hr_rect){0, 0, 1, 1}; /* a bad file is an error even so */
    job->jpeg.target = hr_decode_target_for(&job->header, job->colour, job->window, needed);
    if (job->is_baseline)
        hr_jpeg_job_plan(&job->jpeg);
}

const hr_fusion hr_decoder_fusion = {HR_FUSION_DECODE, .narrow = narrow};

hr_error *hr_finish_decode_job(const hr_call *call, hr_decode_job *job, hr_rect window) {
    int height = window.bottom - window.top, width = window.right - window.left;
    int channels = hr_colour_channels(job->colour, &job->header);
    hr_shape_like(call->outputs[0], &(hr_tensor){.dtype = job->dtype,
                                                 .ndim = 3,
                                                 .shape = {height, width, channels},
                                                 .layout = "HWC"});
    HR_TRY(hr_tensor_check(call->outputs[0]));
    job->window = window;
    job->output_bytes = hr_tensor_bytes(call->outputs[0]);
    if (!call->will_be_narrowed)
        narrow(job, NULL);
    if (call->placement == HR_CPU)
        atomic_fetch_add(&call->decoded->on_cpu, 1);
    return NULL;
}

static hr_error *decode_into(const hr_decode_job *job, void *output) {
    if (job->header.codec == &hr_jpeg_codec && job->dtype == HR_UINT8 && !job->is_baseline &&
        hr_jpeg_progressive_decode(job->file, &job->jpeg.target, output))
        return NULL;
    if (job->allows_truncation)
        memset(output, 0, job->output_bytes);
    return hr_image_decode(&(hr_decoding){job->file, &job->header, &job->jpeg.target, output,
                                          job->dtype, job->keeps_indices, job->allows_truncation});
}

static size_t scratch_bytes(const void *opaque) {
    const hr_decode_job *job = opaque;
    return job->is_baseline ? hr_jpeg_baseline_scratch_bytes(&job->jpeg) : 0;
}

static hr_error *decode_on_cpu(const void *opaque) {
    const hr_decode_job *job = opaque;
    if (job->is_baseline && hr_jpeg_baseline_decode(&job->jpeg))
        return NULL;
    return decode_into(job, job->jpeg.base.output[0]);
}

/* The samples of a batch that the CPU is to decode next. */
typedef struct fallback {
    const hr_batch_call *call;
    int *indices;
    int count;
} fallback;

static hr_error *decode_and_upload(void *context, int task, int worker) {
    const fallback *list = context;
    const hr_batch_call *call = list->call;
    int index = list->indices[task];
    const hr_tensor *output = &call->output->samples[index];
    void *staging;
    HR_TRY(hr_workspace_allocate(call->workspace, hr_tensor_bytes(output), &staging));
    if ((call->faults[index] = decode_into((const hr_decode_job *)call->jobs[index], staging)))
        return NULL;
    return hr_workspace_copy(call->workspace, output->data, staging, hr_tensor_bytes(output));
}

static bool is_for_gpu(const hr_batch_call *call, int index) {
    return call->jobs[index] && ((const hr_decode_job *)call->jobs[index])->is_baseline;
}

/* The kernel reports straight into `decoded`, which is pinned. */
static hr_error *launch_jpeg_jobs(const hr_batch_call *call, uint32_t *decoded) {
    const void **files;
    hr_job **jobs;
    HR_TRY(hr_workspace_allocate(call->workspace, (size_t)call->count * sizeof(void *),
                                 (void **)&files));
    HR_TRY(hr_workspace_allocate(call->workspace, (size_t)call->count * sizeof(void *),
                                 (void **)&jobs));
    HR_TRY(hr_workspace_mirror(call->workspace, call->input, call->count, files));
    int count = 0;
    uint64_t pieces = 0;
    for (int i = 0; i < call->count; i++) {
        decoded[i] = 0;
        if (is_for_gpu(call, i)) {
            call->jobs[i]->input[0] = files[i];
            call->jobs[i]->output[1] = &decoded[i];
            jobs[count++] = call->jobs[i];
            pieces += ((const hr_jpeg_job *)call->jobs[i])->max_pieces;
        }
    }
    for (int i = 0; i < count; i++)
        hr_jpeg_job_spread((hr_jpeg_job *)jobs[i], pieces);
    return hr_workspace_launch(call->workspace, &hr_jpeg_kernel, jobs, count);
}

static hr_error *decode_on_gpu(const hr_batch_call *call) {
    hr_workspace *workspace = call->workspace;
    fallback list = {.call = call};
    uint32_t *decoded;
    HR_TRY(hr_workspace_allocate(workspace, (size_t)call->count * sizeof(int),
                                 (void **)&list.indices));
    HR_TRY(
        hr_workspace_allocate(workspace, (size_t)call->count * sizeof *decoded, (void **)&decoded));
    for (int i = 0; i < call->count; i++)
        if (call->jobs[i] && !is_for_gpu(call, i))
            list.indices[list.count++] = i;
    int attempted = 0;
    for (int i = 0; i < call->count; i++)
        attempted += is_for_gpu(call, i);
    atomic_fetch_add(&call->decoded->on_cpu, list.count);

    if (attempted)
        HR_TRY(launch_jpeg_jobs(call, decoded));
    HR_TRY(hr_workspace_parallel_for(workspace, list.count, decode_and_upload, &list));
    if (!attempted)
        return NULL;

    HR_TRY(hr_workspace_wait(workspace));
    list.count = 0;
    for (int i = 0; i < call->count; i++)
        if (is_for_gpu(call, i) && !decoded[i])
            list.indices[list.count++] = i;
    call->decoded->on_gpu += attempted - list.count;
    call->decoded->redone_on_cpu += list.count;
    return hr_workspace_parallel_for(workspace, list.count, decode_and_upload, &list);
}

const hr_decoder hr_image_decoder = {sizeof(hr_decode_job), scratch_bytes, decode_on_cpu,
                                     decode_on_gpu};
