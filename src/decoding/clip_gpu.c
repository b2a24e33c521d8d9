/* Decoding a batch of clips for the GPU. Its video engines and the CPU's cores share the clips, and
 * one launch then turns all their planes into frames. */
#include "codecs/video/engine_cut.h"
#include "decoding/clip_planes.h"

#include <stdlib.h>

/* Threads of the operator's own, which take one clip at a time. There is one for each stream that
 * the engines can take. Feeding two streams keeps about a core busy, and there is one more thread
 * for each core that is then left. The pipeline's workers are thus free to read later batches,
 * without which the engines would run out of clips. */
typedef struct hr_engine_team {
    bool takes_hevc;
    pthread_mutex_t lock;
    bool has_started; /* by the first batch, which says which GPU it is for */
    hr_video_engines *engines;
    hr_workers *threads; /* NULL without engines */
    int idle_streams;
} hr_engine_team;

hr_error *hr_clip_decoders_create(hr_engine_use use, hr_strings *warnings, void **result) {
    hr_clip_decoders *decoders = *result = calloc(1, sizeof *decoders);
    if (!decoders)
        return hr_out_of_memory();
    HR_TRY(hr_video_decoders_create((void **)&decoders->software));
    if (use == HR_NO_ENGINES)
        return NULL;
    if (hr_video_engines_obstacle())
        return hr_strings_add(
            warnings, "the GPU's video engines cannot be used, so the CPU decodes every video: %s",
            hr_video_engines_obstacle());
    if (!(decoders->team = malloc(sizeof *decoders->team)))
        return hr_out_of_memory();
    *decoders->team = (hr_engine_team){use == HR_ENGINES_FOR_HEVC_TOO, PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

void hr_clip_decoders_destroy(void *opaque) {
    hr_clip_decoders *decoders = opaque;
    if (decoders->team) {
        hr_workers_destroy(decoders->team->threads);
        hr_video_engines_close(decoders->team->engines);
    }
    if (decoders->software)
        hr_video_decoders_destroy(decoders->software);
    free(decoders->team);
    free(decoders);
}

static hr_error *start_team(hr_engine_team *team, const hr_workspace *workspace) {
    hr_error *error = NULL;
    pthread_mutex_lock(&team->lock);
    if (!team->has_started && (team->engines = hr_video_engines_open(workspace->device))) {
        team->idle_streams = hr_video_engines_capacity(team->engines);
        const int cores = hr_workers_count(workspace->workers) - team->idle_streams / 2;
        error = hr_workers_create(team->idle_streams + hr_max(cores, 0), &team->threads);
    }
    team->has_started = true;
    pthread_mutex_unlock(&team->lock);
    return error;
}

/* Takes one of the engines' streams with -1, if one is idle, or gives it back with 1. */
static bool change_idle_streams(hr_engine_team *team, int change) {
    pthread_mutex_lock(&team->lock);
    const bool is_possible = team->idle_streams + change >= 0;
    team->idle_streams += is_possible ? change : 0;
    pthread_mutex_unlock(&team->lock);
    return is_possible;
}

typedef struct sample {
    const hr_clip_job *job;
    hr_error **fault;
    hr_planes_job *frames;
    bool is_decoded, was_declined;
} sample;

typedef struct batch {
    const hr_batch_call *call;
    hr_engine_team *team;
    sample *samples; /* those that are not skipped */
    int count;
    sample **chosen; /* for the threads to take next */
} batch;

static hr_error *decode_on_core(void *context, int k, int worker) {
    const batch *b = context;
    sample *s = b->chosen[k];
    hr_decoder_counts *counts = b->call->decoded;
    *s->fault = hr_gather_planes_from_cpu(s->job, b->call->workspace, s->frames);
    s->is_decoded = true;
    atomic_fetch_add(s->was_declined ? &counts->redone_on_cpu : &counts->on_cpu, 1);
    return NULL;
}

static hr_error *decode_on_either(void *context, int k, int worker) {
    const batch *b = context;
    sample *s = b->chosen[k];
    if (!change_idle_streams(b->team, -1))
        return decode_on_core(context, k, worker);
    s->is_decoded =
        hr_gather_planes_from_engine(s->job, b->call->workspace, b->team->engines, s->frames);
    s->was_declined = !s->is_decoded;
    b->call->decoded->on_gpu += s->is_decoded;
    change_idle_streams(b->team, 1);
    return NULL;
}

static hr_error *list_samples(batch *b) {
    const hr_batch_call *call = b->call;
    hr_workspace *workspace = call->workspace;
    HR_TRY(hr_workspace_allocate(workspace, (size_t)call->count * sizeof(sample),
                                 (void **)&b->samples));
    HR_TRY(hr_workspace_allocate(workspace, (size_t)call->count * sizeof(sample *),
                                 (void **)&b->chosen));
    for (int i = 0; i < call->count; i++) {
        if (!call->jobs[i])
            continue;
        sample *s = &b->samples[b->count++];
        *s = (sample){(const hr_clip_job *)call->jobs[i], &call->faults[i]};
        b->team = s->job->decoders->team;
        HR_TRY(hr_workspace_allocate(workspace, (size_t)s->job->length * sizeof(hr_planes_job),
                                     (void **)&s->frames));
    }
    return NULL;
}

static hr_error *share_with_engines(batch *b) {
    const hr_workspace *workspace = b->call->workspace;
    int count = 0;
    for (sample *s = b->samples; s < b->samples + b->count; s++)
        if (hr_cut_has_codec(s->job->cut, "h264") ||
            (b->team->takes_hevc && hr_cut_has_codec(s->job->cut, "hevc")))
            b->chosen[count++] = s;
    if (!count)
        return NULL;
    HR_TRY(start_team(b->team, workspace));
    return b->team->threads ? hr_workers_run(b->team->threads, workspace->batch_number, count,
                                             decode_on_either, b)
                            : NULL;
}

static hr_error *launch(const batch *b) {
    hr_workspace *workspace = b->call->workspace;
    size_t total = 0;
    for (const sample *s = b->samples; s < b->samples + b->count; s++)
        total += *s->fault ? 0 : (size_t)s->job->length;
    if (total > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "the batch has too many frames for one launch");
    hr_job **jobs;
    int count = 0;
    HR_TRY(hr_workspace_allocate(workspace, total * sizeof(void *), (void **)&jobs));
    for (const sample *s = b->samples; s < b->samples + b->count; s++)
        for (int frame = 0; !*s->fault && frame < s->job->length; frame++)
            jobs[count++] = &s->frames[frame].base;
    return count ? hr_workspace_launch(workspace, &hr_planes_kernel, jobs, count) : NULL;
}

hr_error *hr_decode_clips_for_gpu(const hr_batch_call *call) {
    batch b = {call};
    HR_TRY(list_samples(&b));
    if (b.team)
        HR_TRY(share_with_engines(&b));
    int count = 0;
    for (sample *s = b.samples; s < b.samples + b.count; s++)
        if (!s->is_decoded)
            b.chosen[count++] = s;
    HR_TRY(hr_workspace_parallel_for(call->workspace, count, decode_on_core, &b));
    return launch(&b);
}
