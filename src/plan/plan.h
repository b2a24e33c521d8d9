/* A plan: the steps that a graph's outputs need, each with its device, stage and memory. A step is
 * a node that will run, and a value is one of its outputs. */
#pragma once

#include "graph/graph.h"

enum { HR_NONE = -1 };

typedef enum hr_storage {
    HR_STORAGE_PACKED, /* one block for the batch, once all its shapes are known */
    HR_STORAGE_EARLY,  /* host memory for each sample, as soon as that is prepared */
    HR_STORAGE_LOCAL,  /* the worker's own memory, while it runs one sample's steps */
    HR_STORAGE_FED,
    HR_STORAGE_FUSED, /* none: only its shapes exist */
} hr_storage;

/* What flows along an edge. */
typedef struct hr_value {
    int producer;
    int uses; /* by steps and as outputs */
    bool on_gpu;
    int copy; /* the value with the same data on the other device, or HR_NONE */
    hr_storage storage;
    hr_memory_kind memory; /* for HR_STORAGE_PACKED */

    int last_user, next_retired; /* a step, and the next value that it is the last to use */
    bool escapes;                /* the user gets it, so no later value may have its memory */
    int buffer, next_in_buffer;  /* for HR_STORAGE_LOCAL */
} hr_value;

/* A part of a worker's scratch memory, which local values hold one after another. */
typedef struct hr_local_buffer {
    int first_value, next_free;
} hr_local_buffer;

/* When a step's work is done, in the order that these come within a stage. */
typedef enum hr_schedule {
    HR_RUNS_NOTHING,     /* it is fed, or a later step does its work */
    HR_RUNS_EARLY,       /* as each sample is prepared, because another step's `prepare` reads it */
    HR_RUNS_PER_SAMPLE,  /* on a worker, with the sample's other such steps */
    HR_RUNS_WHOLE_BATCH, /* by the lane, which on the GPU means queueing it */
} hr_schedule;

typedef struct hr_step {
    const hr_node *node;
    hr_placement placement; /* never HR_FOLLOW_INPUTS */
    uint64_t random_key;
    bool has_own_seed;
    int random_number; /* among the graph's random nodes, from 0 */
    int source_number; /* among the graph's sources, if it is one */
    void *state;
    int edges[HR_MAX_EDGES], outputs[HR_MAX_OUTPUTS]; /* values */
    char label[64];                                   /* for profilers */

    /* The host waits for the GPU between stages, and within one has no barrier but allocation. */
    int stage;
    bool spans_batch;
    bool takes_whole_batch; /* the lane runs it, after the workers have run their steps */
    bool is_early; /* runs right after its prepare, because another step's prepare reads it */
    bool is_alias; /* it is early, and its output is its input's memory, so it runs no job */
    bool has_bulk; /* its data comes from outside, and is not only numbers that the graph made */
    int operands[HR_MAX_EDGES], operand_count; /* the values that its job reads */

    hr_schedule schedule; /* follows from the flags above and below */
    int first_retired;    /* of the values that it is the last to use, or HR_NONE */

    hr_fusion_kind fusion;
    int absorbs;      /* the step whose job this one extends and runs, or HR_NONE */
    bool is_absorbed; /* it is prepared, but a later step does its work */
    int narrows;      /* the decoder that is told what this step reads, or HR_NONE */
    bool is_narrowed; /* it is such a decoder */
    /* Of a map: where its operands are in the job that does its work, as in hr_program. */
    uint8_t sources[HR_MAX_STEP_OPERANDS];
} hr_step;

/* What takes the place of a bad sample that is skipped. */
typedef enum hr_recovery {
    HR_RECOVER_BY_DRAWING, /* the readers draw another of the samples that they could have given */
    HR_RECOVER_BY_BORROWING, /* they are told what to read, so they repeat another of the batch */
    HR_RECOVER_BY_SHRINKING, /* nothing, since data that was fed would not match a replacement */
} hr_recovery;

typedef struct hr_plan {
    atomic_int references;
    hr_graph *graph;
    hr_pipeline *owner; /* for callbacks */
    int batch_size;
    uint64_t seed;
    hr_stream stream; /* the caller's, or NULL for one a lane */
    hr_error_policy on_error;
    hr_recovery recovery;
    int directory; /* the working directory at the start, open if any step reads files */
    bool pins_outputs;
    hr_device *device; /* NULL if no step needs one */
    hr_step *steps;
    hr_value *values;
    int *outputs; /* values */
    hr_local_buffer *buffers;
    int buffer_count, step_count, value_count, output_count, stage_count;
    hr_strings warnings;
    hr_skips skips; /* by the readers, as they were set up */
    hr_text explanation;
} hr_plan;

/* With a `key`, every random step has that one, and not the one that follows from the seed. */
hr_error *hr_plan_create(hr_graph *graph, const hr_pipeline_options *options, const uint64_t *key,
                         hr_plan **plan);
/* A read that cannot be interrupted keeps the plan alive after its pipeline has gone. */
hr_plan *hr_plan_retain(const hr_plan *plan);
void hr_plan_release(hr_plan *plan);

/* How many batches are in flight. Reading, the upload and the kernels of different batches overlap
 * only with two more than are prefetched. */
static inline int hr_count_lanes(const hr_plan *plan, int prefetch_depth) {
    return prefetch_depth + (plan->device && prefetch_depth > 1 ? 2 : 0);
}

/* Whether the step's work goes on the GPU's stream. A copy to the host does too. */
static inline bool hr_step_uses_stream(const hr_step *step) {
    return step->placement != HR_CPU || step->node->op->kind == HR_KIND_TRANSFER;
}

static inline bool hr_step_downloads(const hr_step *step) {
    return step->placement == HR_CPU && step->node->op->kind == HR_KIND_TRANSFER;
}

/* Whether it is a reader that has no replacements of its own to offer. */
static inline bool hr_step_borrows(const hr_step *step) {
    return step->node->op->kind == HR_KIND_READER &&
           ((const hr_reader *)step->state)->lacks_replacements;
}

static inline bool hr_step_is_map(const hr_step *step) {
    return step->fusion == HR_FUSION_MAP || step->fusion == HR_FUSION_TABLE;
}

static inline bool hr_step_follows_transform(const hr_step *step) {
    return step->fusion == HR_FUSION_FILTER_BANK || step->fusion == HR_FUSION_COMPRESS;
}

static inline bool hr_step_is_image(const hr_step *step) {
    return step->fusion >= HR_FUSION_RESAMPLE;
}

static inline void hr_describe_step(const hr_step *step, hr_call *call) {
    call->arguments = &step->node->arguments;
    call->placement = step->placement;
    call->input_count = step->node->input_count;
    call->state = step->state;
    call->will_be_narrowed = step->is_narrowed;
    call->random = (hr_random){step->random_key, 0};
}

/* A call with no sample. */
static inline hr_call hr_step_call(const hr_step *step) {
    hr_call call = {0};
    hr_describe_step(step, &call);
    return call;
}
