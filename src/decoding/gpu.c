#include "decoding/gpu.h"

#include "codecs/image/png/gpu/job.h"
#include "codecs/jpeg/gpu/progressive/job.h"
#include "decoding/image.h"

/* The GPU holds all of a PNG however little of it is wanted. Past this, files go to the host. */
#define MOST_PNG_BYTES_IN_BATCH ((size_t)512 << 20)

/* Each array has an item for each sample. */
typedef struct batch {
    const hr_batch_call *call;
    bool *is_launched;
    uint32_t *is_decoded; /* kernels report straight into this pinned memory */
    hr_job **launch;      /* the jobs of the launch that is being made */
    int *chosen;          /* the samples that the workers are to take next */
} batch;

static hr_error *allocate_zeroed(const hr_batch_call *call, size_t size, void *items) {
    HR_TRY(hr_workspace_allocate(call->workspace, (size_t)call->count * size, items));
    memset(*(void **)items, 0, (size_t)call->count * size);
    return NULL;
}

static hr_decode_job *job_at(const batch *b, int index) {
    return (hr_decode_job *)b->call->jobs[index];
}

static hr_error *launch_baseline(const batch *b) {
    const hr_batch_call *call = b->call;
    const void **files;
    int count = 0;
    uint64_t pieces = 0;
    for (int i = 0; i < call->count; i++)
        if (job_at(b, i) && job_at(b, i)->is_baseline) {
            b->chosen[count++] = i;
            pieces += job_at(b, i)->jpeg.max_pieces;
        }
    if (!count)
        return NULL;
    HR_TRY(allocate_zeroed(call, sizeof *files, &files));
    HR_TRY(hr_workspace_mirror(call->workspace, call->input, call->count, files));
    for (int k = 0; k < count; k++) {
        const int i = b->chosen[k];
        hr_job *job = b->launch[k] = call->jobs[i];
        job->input[0] = files[i];
        job->output[1] = &b->is_decoded[i];
        hr_jpeg_job_spread(&job_at(b, i)->jpeg, pieces);
        b->is_launched[i] = true;
    }
    return hr_workspace_launch(call->workspace, &hr_jpeg_kernel, b->launch, count);
}

static int choose_pngs(const batch *b) {
    size_t room = MOST_PNG_BYTES_IN_BATCH;
    int count = 0;
    for (int i = 0; i < b->call->count; i++) {
        const hr_decode_job *job = job_at(b, i);
        if (!job || job->header.codec != &hr_png_codec)
            continue;
        const hr_image_header *header = &job->header;
        const int pixel_bytes =
            header->has_palette ? 1 : header->channels * hr_dtype_size(header->dtype);
        const size_t bytes =
            job->file.size + (size_t)header->height * (size_t)header->width * (size_t)pixel_bytes;
        if (bytes <= room) {
            room -= bytes;
            b->chosen[count++] = i;
        }
    }
    return count;
}

/* The GPU walks all such files side by side, but takes longer over one than a core does. So it gets
 * those that it can finish before the workers would finish them all. */
static int choose_progressive(const batch *b) {
    enum { TIMES_SLOWER = 4 }; /* on an H200, against one of its host's cores */
    const size_t sharers =
        (size_t)TIMES_SLOWER * (size_t)hr_workers_count(b->call->workspace->workers);
    size_t total = 0;
    int count = 0;
    for (int i = 0; i < b->call->count; i++)
        total += job_at(b, i) && job_at(b, i)->header.is_progressive ? job_at(b, i)->file.size : 0;
    for (int i = 0; total && i < b->call->count; i++)
        if (job_at(b, i) && job_at(b, i)->header.is_progressive &&
            job_at(b, i)->file.size <= total / sharers)
            b->chosen[count++] = i;
    return count;
}

/* A decoder for which the workers first pack what it needs of each file. */
typedef struct packed_decoder {
    int (*choose)(const batch *b); /* fills `chosen`, and returns how many there are */
    size_t (*packed_bytes)(hr_bytes file);
    bool (*pack)(const hr_decoding *decoding, void *job, uint8_t *packed);
    const hr_kernel *kernel;
} packed_decoder;

static const packed_decoder packed_decoders[] = {
    {choose_pngs, hr_png_packed_bytes, hr_png_pack_job, &hr_png_kernel},
    {choose_progressive, hr_progressive_packed_bytes, hr_progressive_pack_job,
     &hr_progressive_kernel},
};

/* The jobs of the `chosen` samples, whose inputs lie back to back in `packed`. */
typedef struct packing {
    const batch *batch;
    const packed_decoder *decoder;
    char *jobs;
    size_t *offsets;
    uint8_t *packed;
} packing;

static hr_job *packed_job(const packing *p, int k) {
    return (hr_job *)(p->jobs + (size_t)k * p->decoder->kernel->job_size);
}

static hr_error *pack_file(void *context, int k, int worker) {
    const packing *p = context;
    const int i = p->batch->chosen[k];
    const hr_decoding decoding = hr_decoding_of(job_at(p->batch, i), NULL);
    p->batch->is_launched[i] =
        p->decoder->pack(&decoding, packed_job(p, k), p->packed + p->offsets[k]);
    return NULL;
}

static hr_error *launch_packed(const batch *b, const packed_decoder *decoder) {
    hr_workspace *workspace = b->call->workspace;
    const int chosen = decoder->choose(b);
    packing p = {b, decoder};
    size_t bytes = 0;
    if (!chosen)
        return NULL;
    HR_TRY(allocate_zeroed(b->call, decoder->kernel->job_size, &p.jobs));
    HR_TRY(allocate_zeroed(b->call, sizeof *p.offsets, &p.offsets));
    for (int k = 0; k < chosen; k++) {
        p.offsets[k] = bytes;
        bytes += decoder->packed_bytes(job_at(b, b->chosen[k])->file);
    }
    hr_block *uploaded;
    HR_TRY(hr_workspace_allocate(workspace, bytes, (void **)&p.packed));
    HR_TRY(hr_workspace_parallel_for(workspace, chosen, pack_file, &p));
    HR_TRY(hr_workspace_take_temporary(workspace, bytes, &uploaded));
    int count = 0;
    for (int k = 0; k < chosen; k++) {
        const int i = b->chosen[k];
        if (!b->is_launched[i])
            continue;
        hr_job *job = b->launch[count++] = packed_job(&p, k);
        job->input[0] = uploaded->data + p.offsets[k];
        job->output[0] = b->call->output->samples[i].data;
        job->output[1] = &b->is_decoded[i];
    }
    if (!count)
        return NULL;
    HR_TRY(hr_workspace_copy(workspace, uploaded->data, p.packed, bytes));
    return hr_workspace_launch(workspace, decoder->kernel, b->launch, count);
}

static hr_error *decode_and_upload(void *context, int k, int worker) {
    const batch *b = context;
    return hr_decode_and_upload(b->call, b->chosen[k], hr_decode_on_host);
}

/* The workers decode what no kernel takes while the kernels run, and then what those declined. */
hr_error *hr_decode_batch_on_gpu(const hr_batch_call *call) {
    batch b = {call};
    HR_TRY(allocate_zeroed(call, sizeof *b.is_launched, &b.is_launched));
    HR_TRY(allocate_zeroed(call, sizeof *b.is_decoded, &b.is_decoded));
    HR_TRY(allocate_zeroed(call, sizeof(hr_job *), &b.launch));
    HR_TRY(allocate_zeroed(call, sizeof *b.chosen, &b.chosen));
    HR_TRY(launch_baseline(&b));
    for (size_t i = 0; i < HR_COUNT_OF(packed_decoders); i++)
        HR_TRY(launch_packed(&b, &packed_decoders[i]));
    int launched = 0, count = 0;
    for (int i = 0; i < call->count; i++) {
        launched += b.is_launched[i];
        if (call->jobs[i] && !b.is_launched[i])
            b.chosen[count++] = i;
    }
    call->decoded->on_cpu += count;
    HR_TRY(hr_workspace_parallel_for(call->workspace, count, decode_and_upload, &b));
    if (!launched)
        return NULL;

    HR_TRY(hr_workspace_wait(call->workspace));
    count = 0;
    for (int i = 0; i < call->count; i++)
        if (b.is_launched[i] && !b.is_decoded[i])
            b.chosen[count++] = i;
    call->decoded->on_gpu += launched - count;
    call->decoded->redone_on_cpu += count;
    return hr_workspace_parallel_for(call->workspace, count, decode_and_upload, &b);
}
