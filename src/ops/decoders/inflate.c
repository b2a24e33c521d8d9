#include "ops/tensor/axes.h"

#include <inttypes.h>
#include <lz4.h>

static const hr_parameter algorithm =
    HR_PARAMETER(STRING, "algorithm", "The compression: LZ4's block format, with no header.",
                 .choices = HR_CHOICES("LZ4"), .synonyms = HR_CHOICES("lz4", "LZ4"));
static const hr_parameter shape = HR_PARAMETER(
    INT, "shape", "The shape of one chunk. If a chunk is shorter than that, zeros follow it.",
    HR_PER_SAMPLE | HR_REQUIRED, .max_count = HR_MAX_DIMENSIONS, .min = 0, .max = INT32_MAX);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_UINT8));
static const hr_parameter layout = HR_PARAMETER(STRING, "layout", "The layout of one chunk.");
static const hr_parameter chunk_offsets = HR_PARAMETER(
    INT, "chunk_offsets", "Where each chunk starts. By default, where the one before it ends.",
    HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, .min = 0, .max = INT32_MAX);
static const hr_parameter chunk_sizes = HR_PARAMETER(
    INT, "chunk_sizes", "The bytes in each chunk. By default, it reaches to the next one.",
    HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, .min = 0, .max = INT32_MAX);
static const hr_parameter sequence_axis_name = HR_PARAMETER(
    STRING, "sequence_axis_name",
    "The letter for the axis of chunks, which is added with `chunk_offsets` or `chunk_sizes`.",
    .initial_string = "F");

typedef struct inflate_job {
    hr_job base;
    hr_bytes *chunks;
    int count;
    size_t inflated_bytes; /* of each chunk */
} inflate_job;

static hr_error *check(const hr_call *call) {
    if (strlen(hr_string(call, &sequence_axis_name)) != 1)
        return hr_fail(HR_ERROR_ARGUMENT, "`sequence_axis_name` must be one letter");
    return NULL;
}

static hr_error *find_chunks(const hr_call *call, hr_bytes input, inflate_job *job) {
    const bool has_offsets = hr_given(call, &chunk_offsets),
               has_sizes = hr_given(call, &chunk_sizes);
    job->count =
        has_offsets || has_sizes ? hr_count(call, has_sizes ? &chunk_sizes : &chunk_offsets) : 1;
    if (has_offsets && hr_count(call, &chunk_offsets) != job->count)
        return hr_fail(HR_ERROR_DATA, "there are %d `chunk_offsets` for %d `chunk_sizes`",
                       hr_count(call, &chunk_offsets), job->count);
    HR_TRY(hr_call_allocate(call, (size_t)job->count * sizeof(hr_bytes), (void **)&job->chunks));
    int64_t end = 0;
    for (int i = 0; i < job->count; i++) {
        int64_t begin = has_offsets ? (int64_t)hr_number_at(call, &chunk_offsets, i) : end;
        end = has_sizes            ? begin + (int64_t)hr_number_at(call, &chunk_sizes, i)
              : i + 1 < job->count ? (int64_t)hr_number_at(call, &chunk_offsets, i + 1)
                                   : (int64_t)input.size;
        if (end < begin || end > (int64_t)input.size)
            return hr_fail(HR_ERROR_DATA,
                           "chunk %d would reach from byte %" PRId64 " to %" PRId64 " of %zu; see "
                           "`chunk_offsets` and `chunk_sizes`",
                           i, begin, end, input.size);
        job->chunks[i] = (hr_bytes){input.data + begin, (size_t)(end - begin)};
    }
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    inflate_job *job = opaque;
    hr_tensor *output = call->outputs[0];
    hr_bytes input;
    HR_TRY(hr_input_bytes(call, "compressed bytes", &input));
    HR_TRY(find_chunks(call, input, job));
    HR_TRY(hr_shape_output(call, NULL, &shape, (hr_dtype)hr_integer(call, &dtype)));
    HR_TRY(hr_set_layout(output, hr_string(call, &layout)));
    job->inflated_bytes = hr_tensor_bytes(output);
    if (job->inflated_bytes > LZ4_MAX_INPUT_SIZE)
        return hr_fail(HR_ERROR_DATA, "a chunk is over LZ4's limit of %d bytes",
                       LZ4_MAX_INPUT_SIZE);
    if (!hr_given(call, &chunk_offsets) && !hr_given(call, &chunk_sizes))
        return NULL;
    return hr_insert_axis(output, 0, job->count,
                          *output->layout ? *hr_string(call, &sequence_axis_name) : '\0');
}

static hr_error *fail_chunk(const inflate_job *job, int index) {
    if (HR_BYTES_HAVE(job->chunks[index], 0, "\x04\x22\x4D\x18"))
        return hr_fail(HR_ERROR_DATA, "chunk %d is an LZ4 frame, and not a bare block", index);
    return hr_fail(HR_ERROR_DATA,
                   "chunk %d is damaged, has a header, or holds more than the %zu bytes of `shape`",
                   index, job->inflated_bytes);
}

static hr_error *inflate_into(const void *opaque, void *output) {
    const inflate_job *job = opaque;
    for (int i = 0; i < job->count; i++) {
        char *to = hr_advance(output, (size_t)i * job->inflated_bytes);
        int written = LZ4_decompress_safe((const char *)job->chunks[i].data, to,
                                          (int)job->chunks[i].size, (int)job->inflated_bytes);
        if (written < 0)
            return fail_chunk(job, i);
        if ((size_t)written < job->inflated_bytes)
            memset(to + written, 0, job->inflated_bytes - (size_t)written);
    }
    return NULL;
}

static hr_error *run_on_cpu(const void *job) {
    return inflate_into(job, ((const hr_job *)job)->output[0]);
}

static hr_error *inflate_and_upload(void *context, int index, int worker) {
    const hr_batch_call *call = context;
    return call->jobs[index] ? hr_decode_and_upload(call, index, inflate_into) : NULL;
}

static hr_error *run_on_gpu(const hr_batch_call *call) {
    return hr_workspace_parallel_for(call->workspace, call->count, inflate_and_upload,
                                     (void *)call);
}

const hr_operator hr_op_decoders_inflate = {
    .name = "decoders.inflate",
    .help =
        "Decompresses each sample, which is one chunk or several of the same shape. For the GPU, "
        "the host's cores do that and the result is uploaded.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_DECODER,
    .inputs = HR_INPUTS({HR_HOST_DATA}),
    .parameters = HR_PARAMETERS(&shape, &dtype, &layout, &algorithm, &chunk_offsets, &chunk_sizes,
                                &sequence_axis_name, HR_HINT("check_output_size")),
    .check = check,
    .prepare = prepare,
    .decoder = &(const hr_decoder){sizeof(inflate_job), NULL, run_on_cpu, run_on_gpu},
};
