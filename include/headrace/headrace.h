/* Headrace: files in, augmented batches of tensors out.
 *
 * Describe a graph of operators, create a pipeline from it, and call hr_pipeline_run for each
 * batch. examples/train.c is a whole program.
 *
 * Errors.    A function that can fail returns an hr_error, or NULL on success. The caller frees it.
 * Ownership. Whatever a function is given is copied, unless its comment says otherwise. A string
 *            that it returns lives as long as the object that it came from.
 * Threads.   A graph belongs to one thread at a time while it is built or saved; any number may
 *            read it and make pipelines. Pipelines and batches may be used from any thread, but
 *            not while they are being destroyed. Batches come out in the order that they were fed,
 *            so threads that each feed and run need a lock, or a pipeline each.
 * GPU memory. One rule says who may touch a batch's data, and when. Its holder may, from the moment
 *            that it is ready until the reference is released. Work that is merely queued by then,
 *            on any stream, is safe too if hr_batch_use_on_stream was called for any stream: such
 *            memory is used again only after all the work that the GPU held at the last release.
 *            This covers pinned host memory too. A stream that is passed to a function is not used
 *            after that call, and nothing here disturbs the capture of a CUDA graph.
 * Versions.  A struct that starts with `size` may grow. Set `size` to its sizeof and leave unused
 *            fields zero.
 */
#ifndef HEADRACE_H
#define HEADRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HR_API __attribute__((visibility("default")))

/* Errors */

typedef struct hr_error hr_error;

typedef enum hr_error_kind {
    HR_ERROR_ARGUMENT = 1, /* the graph or a call is wrong */
    HR_ERROR_DATA,         /* a sample cannot be processed */
    HR_ERROR_IO,
    HR_ERROR_MEMORY,
    HR_ERROR_DEVICE,
    HR_ERROR_NO_INPUT,    /* an external source has not been fed */
    HR_ERROR_ALL_SKIPPED, /* every sample that was fed for a batch was bad */
    HR_ERROR_STORAGE,     /* the disk or the network failed, which says nothing about the data */
} hr_error_kind;

/* For a callback to return. */
HR_API hr_error *hr_error_create(hr_error_kind kind, const char *message);
HR_API hr_error_kind hr_error_kind_of(const hr_error *error);
HR_API const char *hr_error_message(const hr_error *error);
HR_API void hr_error_free(hr_error *error);

/* Tensors and batches */

typedef enum hr_dtype {
    HR_UINT8,
    HR_UINT16,
    HR_UINT32,
    HR_UINT64,
    HR_INT8,
    HR_INT16,
    HR_INT32,
    HR_INT64,
    HR_FLOAT16,
    HR_FLOAT32,
    HR_FLOAT64,
    HR_BOOL,
    HR_BFLOAT16 = 32,
} hr_dtype;

typedef enum hr_placement {
    HR_FOLLOW_INPUTS, /* for a node: on the GPU if an input is there */
    HR_CPU,
    HR_GPU,
    HR_MIXED, /* for a decoder: host input, GPU output */
} hr_placement;

enum { HR_MAX_DIMENSIONS = 8, HR_MAX_OUTPUTS = 32 /* of one node */ };

/* One sample: a dense, row-major array. */
typedef struct hr_tensor {
    void *data;
    const char *source; /* the file that it came from, or NULL */
    hr_dtype dtype;
    int32_t ndim;
    int64_t shape[HR_MAX_DIMENSIONS];
    char layout[HR_MAX_DIMENSIONS + 1]; /* a letter a dimension, such as "HWC", or empty */
} hr_tensor;

/* Samples of one type and rank, packed back to back. A batch is reference-counted and may outlive
 * its pipeline. */
typedef struct hr_batch hr_batch;

/* A CUstream or cudaStream_t. NULL is the legacy default stream. */
typedef void *hr_stream;

HR_API hr_batch *hr_batch_retain(hr_batch *batch);
HR_API void hr_batch_release(hr_batch *batch);
HR_API int hr_batch_size(const hr_batch *batch);
HR_API const hr_tensor *hr_batch_samples(const hr_batch *batch);
/* Whether all samples have one shape, so that the first one's data is the whole batch's. */
HR_API bool hr_batch_is_uniform(const hr_batch *batch);
/* The GPU that holds the data, or -1 for host memory. */
HR_API int hr_batch_gpu(const hr_batch *batch);
/* Call this before queueing GPU work on the batch. `stream` waits until the data is ready. Other
 * streams must wait for that one, or come after hr_batch_wait. */
HR_API hr_error *hr_batch_use_on_stream(hr_batch *batch, hr_stream stream);
/* Blocks until the data is ready. Host batches always are. */
HR_API hr_error *hr_batch_wait(hr_batch *batch);
/* Whether hr_batch_wait would return at once. */
HR_API bool hr_batch_is_ready(hr_batch *batch);
/* Gives a ready copy of `count` samples from `first` on, on the same device. */
HR_API hr_error *hr_batch_clone(hr_batch *batch, int first, int count, hr_batch **clone);
/* Gives a new reference to the same samples in host memory. */
HR_API hr_error *hr_batch_to_host(hr_batch *batch, hr_batch **host);
/* The same for `count` samples from `first` on. A part of a batch is always copied. */
HR_API hr_error *hr_batch_part_to_host(hr_batch *batch, int first, int count, hr_batch **host);
/* Copies `bytes` of the batch's data, from `from` on. A host batch goes to host memory at once. A
 * GPU batch goes anywhere, in the order of `stream`; with `wait`, the copy is done on return. */
HR_API hr_error *hr_batch_read(hr_batch *batch, const void *from, size_t bytes, void *to,
                               hr_stream stream, bool wait);

/* Operators. Those whose names start with an underscore stand behind Python's syntax and
 * its PyTorch loader. */

typedef enum hr_parameter_type {
    HR_PARAMETER_BOOL,
    HR_PARAMETER_INT,
    HR_PARAMETER_FLOAT,
    HR_PARAMETER_DTYPE,
    HR_PARAMETER_STRING,
} hr_parameter_type;

typedef struct hr_operator_info {
    size_t size;
    const char *name;
    const char *help;
    int min_inputs, max_inputs;
    int outputs; /* without those that arguments add */
    int parameter_count;
    bool runs_on_gpu, runs_mixed;
    bool is_random, is_reader;
    bool extra_inputs_add_outputs; /* one for each past `min_inputs` */
} hr_operator_info;

typedef struct hr_parameter_info {
    size_t size;
    const char *name;
    const char *help;
    hr_parameter_type type;
    bool is_list, is_per_sample, is_required;
    bool is_ignored; /* a tuning hint that has no effect here */
    const double *default_numbers;
    int default_count;
    const char *default_string;
    int adds_outputs; /* if a flag is set, or for each value of a list */
    bool is_shaped;   /* its shape matters, so an array is to be given as a per-sample edge */
} hr_parameter_info;

/* Each returns false once an index is past the end. */
HR_API bool hr_describe_operator(int index, hr_operator_info *info);
HR_API bool hr_describe_parameter(int operator_index, int index, hr_parameter_info *info);

/* Graphs */

typedef struct hr_graph hr_graph;
typedef struct hr_pipeline hr_pipeline;

/* An output of a node. Nodes are numbered from 1, so a zeroed edge means none. */
typedef struct hr_edge {
    int node;
    int output;
} hr_edge;

/* A named argument: `count` numbers, `count` strings, or a CPU edge with a value a sample. */
typedef struct hr_argument {
    const char *name;
    const double *numbers;
    const char *const *strings;
    size_t count;
    hr_edge per_sample;
} hr_argument;

typedef struct hr_node_spec {
    size_t size;
    const char *op;     /* such as "decoders.image" */
    const char *name;   /* needed to feed a source or to ask about a reader */
    const char *origin; /* where the user made the node; quoted in errors */
    hr_placement placement;
    int input_count;
    const hr_edge *inputs;
    int argument_count;
    const hr_argument *arguments;
    /* A CPU edge with one number a sample. The node, and all that depends on it up to a "_merge",
     * skips the samples for which it is 0. An output leaves such samples out. */
    hr_edge condition;
} hr_node_spec;

typedef struct hr_callback_call {
    size_t size;
    void *context;
    hr_pipeline *pipeline; /* only for hr_batch_create */
    int samples, input_count, output_count;
    hr_batch *const *inputs; /* lent for the call */
    hr_batch **outputs;      /* each is given a reference to a batch of `samples` */
} hr_callback_call;

/* Is called on one of the pipeline's threads, for one batch at a time and in their order. */
typedef hr_error *hr_callback(const hr_callback_call *call);

HR_API hr_error *hr_graph_create(hr_graph **graph);
HR_API void hr_graph_destroy(hr_graph *graph);
/* Checks and adds a node, and gives its first output. */
HR_API hr_error *hr_graph_add_node(hr_graph *graph, const hr_node_spec *spec, hr_edge *output);
/* Adds a node that calls a function, even if no output depends on it. `spec->op` is not read. */
HR_API hr_error *hr_graph_add_callback(hr_graph *graph, const hr_node_spec *spec,
                                       hr_callback *callback, void *context, int output_count,
                                       hr_edge *output);
/* Gives the same data on HR_CPU or HR_GPU. Nothing is copied if it is there already. */
HR_API hr_error *hr_graph_add_transfer(hr_graph *graph, hr_edge input, hr_placement to,
                                       hr_edge *output);
HR_API hr_error *hr_graph_add_output(hr_graph *graph, hr_edge output);

/* Where a node runs, given what it asks for and whether any of its inputs is on the GPU. An `op`
 * that is NULL or unknown stands for a callback or a transfer. */
HR_API hr_placement hr_choose_placement(const char *op, hr_placement asked, bool has_gpu_input);
/* How many outputs the node would have. Nothing is checked, and its edges are not read. */
HR_API int64_t hr_count_outputs(const hr_node_spec *spec);

/* What a graph says of an input or an output. */
typedef struct hr_port_info {
    size_t size;
    const char *name;   /* of its node; an output may have none */
    const char *layout; /* or NULL */
    int dtype, ndim;    /* or -1 */
    int place;          /* among its node's outputs, or -1 if the node has only one */
} hr_port_info;

/* Records an output's `dtype`, `ndim` and `layout` for whoever loads the graph. */
HR_API hr_error *hr_graph_declare_output(hr_graph *graph, int index, const hr_port_info *info);
/* Each returns false once `index` is past the end. The inputs are the external sources. */
HR_API bool hr_graph_input(const hr_graph *graph, int index, hr_port_info *info);
HR_API bool hr_graph_output(const hr_graph *graph, int index, hr_port_info *info);

/* Pipelines */

enum {
    HR_GPU_CURRENT = -1, /* the calling thread's GPU, touched only if the graph needs one */
    HR_GPU_AUTO = -2,    /* the same, but without a GPU the whole graph runs on the CPU */
    HR_GPU_NONE = -3,    /* the whole graph runs on the CPU */
};

enum {
    HR_MAX_BATCH_SIZE = 1 << 20,
    HR_MAX_THREADS = 1024,
    HR_MAX_PREFETCH_DEPTH = 64,
};

/* What becomes of a sample that cannot be read or processed. One that is skipped is replaced with
 * another that its reader could have given or, in a batch that was fed, left out. */
typedef enum hr_error_policy {
    HR_RAISE,       /* its batch fails */
    HR_SKIP,        /* but batches fail while most of the data is bad */
    HR_ALWAYS_SKIP, /* however much is bad */
} hr_error_policy;

/* Worker threads and pools of memory, which any number of pipelines and operators may share. */
typedef struct hr_runtime hr_runtime;

/* With 0 threads, it has one for each usable core. It lasts until its last user has gone too. */
HR_API hr_error *hr_runtime_create(int threads, hr_runtime **runtime);
HR_API void hr_runtime_release(hr_runtime *runtime);

typedef struct hr_pipeline_options {
    size_t size;
    int batch_size;     /* the most samples in a batch */
    int threads;        /* 0: one for each usable core */
    int gpu;            /* an index, HR_GPU_CURRENT, HR_GPU_AUTO or HR_GPU_NONE */
    int prefetch_depth; /* 0: two */
    uint64_t seed;
    bool disable_fusion;
    /* Random operators and readers start as if this many batches and samples had been made. */
    uint64_t first_batch;
    int64_t first_sample;
    hr_error_policy on_error;
    /* If not NULL, all GPU work is queued on this stream, before hr_pipeline_run returns. It must
     * outlive the pipeline. Batches then do not overlap on the GPU. */
    hr_stream stream;
    /* Outputs on the host are in pinned memory, which needs a GPU even if no operator does. */
    bool pins_outputs;
    /* Only for saving and loading: `seed` was not chosen, so each load draws another. */
    bool is_unseeded;
    hr_runtime *runtime; /* in place of `threads`. If NULL, the pipeline makes one of its own */
    /* Optional. While readers are finding their samples, the calling thread asks this 20 times a
     * second. If it says yes, creation fails at once, however slow the storage is. */
    bool (*is_interrupted)(void *context);
    void *interruption_context;
} hr_pipeline_options;

/* Where a pipeline is. With its seed, this decides what its readers and random operators give. */
typedef struct hr_progress {
    size_t size;
    uint64_t batch; /* how many hr_pipeline_run has passed, failed ones included */
    int64_t sample;
    int64_t
        excess_of_bad; /* under HR_SKIP: how far bad samples have lately outnumbered good ones */
} hr_progress;

typedef struct hr_reader_info {
    size_t size;
    int64_t samples; /* in all shards together */
    int shard_count, shard;
    bool pads_last_batch, sticks_to_shard;
    uint32_t fingerprint; /* of its samples' names and labels, but not of where the data set lies */
    int64_t left_out;     /* files and members that it found and does not read */
    int64_t streamed_archives; /* 0 unless it reads them as a stream */
    bool may_have_more; /* the stream has not been counted to its end, so `samples` is a lower bound
                         */
} hr_reader_info;

typedef struct hr_skipped_sample {
    size_t size;
    int index;          /* in the batch, as it was before any was left out; -1 for an archive */
    const char *source; /* or NULL */
    const char *reason;
} hr_skipped_sample;

/* The pipeline keeps the graph alive. It may be destroyed at once, but no longer changed. Relative
 * paths start from the working directory of this moment, for as long as the pipeline lives. */
HR_API hr_error *hr_pipeline_create(hr_graph *graph, const hr_pipeline_options *options,
                                    hr_pipeline **pipeline);
HR_API void hr_pipeline_destroy(hr_pipeline *pipeline);

/* Copies samples into the pipeline's memory. `where` is HR_CPU or HR_GPU; GPU data is copied in the
 * order of `stream`, so it must stay as it is until the batch is ready. It must be on the
 * pipeline's GPU. */
HR_API hr_error *hr_batch_create(hr_pipeline *pipeline, const hr_tensor *samples, int count,
                                 hr_placement where, hr_stream stream, hr_batch **batch);
/* hr_batch_create, then hr_pipeline_feed_batch. */
HR_API hr_error *hr_pipeline_feed(hr_pipeline *pipeline, const char *name, const hr_tensor *samples,
                                  int count, hr_placement where, hr_stream stream);
/* Queues a reference to a batch for the external source `name`. If the pipeline's batches have been
 * too quick to be worth another thread, the caller's runs this one. */
HR_API hr_error *hr_pipeline_feed_batch(hr_pipeline *pipeline, const char *name, hr_batch *batch);

/* Starts prefetching, and says whether hr_pipeline_run would now return without waiting. Waits for
 * that for at most `milliseconds`. */
HR_API bool hr_pipeline_poll(hr_pipeline *pipeline, int milliseconds);
/* Gives the next batch of each of hr_pipeline_output_count outputs; the caller releases them. After
 * an error in a sample that batch is gone, and the next call gives the one after it. */
HR_API hr_error *hr_pipeline_run(hr_pipeline *pipeline, hr_batch **outputs);

/* In the child of a fork, this gives the progress at the time of the fork. */
HR_API void hr_pipeline_progress(hr_pipeline *pipeline, hr_progress *progress);
/* Goes on from there. Batches that were prefetched or fed are thrown away. A thread that is waiting
 * for a batch meanwhile gets the first one from the new place. */
HR_API hr_error *hr_pipeline_resume(hr_pipeline *pipeline, const hr_progress *progress);
/* The same two, without `excess_of_bad`. */
HR_API void hr_pipeline_position(hr_pipeline *pipeline, uint64_t *batch, int64_t *sample);
HR_API hr_error *hr_pipeline_seek(hr_pipeline *pipeline, uint64_t batch, int64_t sample);
/* Describes a sample that was skipped for the batch of the last hr_pipeline_run or, before the
 * first, an archive that could not be read to its end. Returns false once `index` is past the last.
 * The archives that a stream has met so far follow the samples of every batch. The strings last
 * until the next run, which must not begin meanwhile. */
HR_API bool hr_pipeline_skipped(const hr_pipeline *pipeline, int index, hr_skipped_sample *sample);

HR_API int hr_pipeline_output_count(const hr_pipeline *pipeline);
/* The GPU in use, or -1. */
HR_API int hr_pipeline_gpu(const hr_pipeline *pipeline);
/* The plan: a line for each step, with its device and what was fused into it. */
HR_API const char *hr_pipeline_explain(const hr_pipeline *pipeline);
/* Each of these returns NULL once `index` is past the end. Only the first 1,000 files that a reader
 * left out have their names kept. */
HR_API const char *hr_pipeline_input_name(const hr_pipeline *pipeline, int index);
HR_API const char *hr_pipeline_reader(const hr_pipeline *pipeline, int index, hr_reader_info *info);
HR_API const char *hr_pipeline_reader_class(const hr_pipeline *pipeline, int reader, int index);
HR_API const char *hr_pipeline_reader_left_out(const hr_pipeline *pipeline, int reader, int index);
/* A stream adds warnings as it goes. */
HR_API const char *hr_pipeline_warning(const hr_pipeline *pipeline, int index);

/* A reader that streams learns its number of samples by reading. This reads until it knows of
 * `enough` or of all, for about `milliseconds` at most. hr_pipeline_reader gives the result. */
HR_API hr_error *hr_pipeline_count_samples(hr_pipeline *pipeline, int reader, int64_t enough,
                                           int milliseconds);
/* How many samples each of its `count` archives has, or -1 where that is not yet known. Keep these
 * with the progress, and restore them before resuming, so that nothing is read only to count it. */
HR_API hr_error *hr_pipeline_archive_samples(hr_pipeline *pipeline, int reader, int64_t *samples,
                                             size_t count);
HR_API hr_error *hr_pipeline_restore_archive_samples(hr_pipeline *pipeline, int reader,
                                                     const int64_t *samples, size_t count);

/* Running operators one call at a time, on the caller's thread and a runtime's workers. This is the
 * same code that runs a pipeline's batches, so it gives the same bytes. */

typedef struct hr_op hr_op;

/* Some of a batch's samples. */
typedef struct hr_operand {
    hr_batch *batch;     /* those that are present, in order; NULL if none is */
    const bool *present; /* for each sample of the call, or NULL for all */
} hr_operand;

typedef struct hr_buffer {
    void *data; /* on the output's device, and aligned to 16 bytes */
    size_t bytes;
} hr_buffer;

typedef struct hr_op_call {
    size_t size;
    int samples;        /* in the whole batch, up to the batch size */
    const bool *chosen; /* for each of them: whether to run it. NULL chooses all */
    /* One for each external source, in the graph's order. A sample that an input lacks is not run,
     * unless the operator is a merge. */
    const hr_operand *inputs;
    /* With these, a call draws what a pipeline would after so many batches and samples. */
    uint64_t key, batch;
    int64_t sample;
    /* Optional, one for each output: where to write it, unless `data` is NULL. The memory must last
     * as long as the output's batch, and no work may be pending on it. */
    const hr_buffer *memory;
    /* Optional, in place of `key`: one for each random operator or reader, in the graph's order. */
    const uint64_t *keys;
} hr_op_call;

/* The key of a pipeline's random operator or reader `number`, counted from 1 as they were made. */
HR_API uint64_t hr_random_key(uint64_t seed, uint64_t number);

/* The graph has any operators, which are fused as in a pipeline, and the external sources that
 * stand for their inputs and per-sample arguments. `key` orders a reader's samples. An operator's
 * own `seed` replaces any key. Of the options, only `batch_size`, `gpu`, `threads`, `runtime` and
 * those for interruption are read. */
HR_API hr_error *hr_op_create(hr_graph *graph, const hr_pipeline_options *options, uint64_t key,
                              hr_op **op);
HR_API void hr_op_destroy(hr_op *op);
/* Gives a ready batch for each of the graph's outputs, with the samples that were run; at least one
 * must be. One thread may call this at a time. */
HR_API hr_error *hr_op_run(hr_op *op, const hr_op_call *call, hr_batch **outputs);
/* For hr_batch_create, and for asking about its readers, warnings and statistics. It belongs to the
 * operator, and cannot be fed or run. */
HR_API hr_pipeline *hr_op_pipeline(hr_op *op);

/* Saved pipelines */

enum { HR_MAX_SAVED_BYTES = 1 << 30 };

/* Gives JSON, which lasts until the graph is saved again. A callback cannot be saved. */
HR_API hr_error *hr_graph_save(hr_graph *graph, const hr_pipeline_options *options,
                               const char **text);
/* Reads what hr_graph_save or DALI's Pipeline.serialize wrote. The caller destroys the graph, and
 * may change the options before it makes a pipeline. Any number of those may share one graph. */
HR_API hr_error *hr_graph_load(const void *data, size_t size, hr_graph **graph,
                               hr_pipeline_options *options);
HR_API hr_error *hr_graph_load_file(const char *path, hr_graph **graph,
                                    hr_pipeline_options *options);

/* Statistics. They are always kept, and count prefetched batches too. */

typedef enum hr_step_role {
    HR_ROLE_OPERATOR,
    HR_ROLE_READER,
    HR_ROLE_DECODER,
    HR_ROLE_SOURCE,
    HR_ROLE_CALLBACK,
    HR_ROLE_TRANSFER,
} hr_step_role;

typedef struct hr_output_memory {
    uint64_t batch_bytes, largest_sample_bytes, reserved_bytes;
} hr_output_memory;

typedef struct hr_step_info {
    size_t size;
    const char *op, *name; /* `name` may be NULL */
    hr_placement placement;
    hr_step_role role;
    int absorbs;       /* the step before it in a fused chain, or -1; the last does the work */
    bool uses_workers; /* so that its host time is spread over the threads */
    int input_count, output_count;
    const int *inputs, *outputs; /* numbered as in hr_pipeline_explain */
    uint64_t calls;
    double host_seconds, gpu_seconds;
    hr_output_memory memory[HR_MAX_OUTPUTS]; /* in a recent batch */
} hr_step_info;

typedef struct hr_activity {
    size_t size;
    int threads;
    uint64_t batches, launches, copies;
    uint64_t allocations; /* of blocks that no pool had */
    uint64_t gpu_waits;   /* times that a batch's thread slept on the GPU */
    double gpu_wait_seconds;
    double storage_wait_seconds; /* averaged over the batches in flight */
} hr_activity;

enum { HR_SPAN_PREPARING = -1, HR_SPAN_CPU_STEPS = -2, HR_SPAN_WAITING = -3, HR_SPAN_STORAGE = -4 };

typedef struct hr_span {
    uint64_t batch;
    int64_t start, duration; /* nanoseconds on CLOCK_MONOTONIC */
    int what;                /* a step's index, or an HR_SPAN_ phase */
    int lane;                /* one for each batch in flight */
    bool on_gpu;
} hr_span;

/* How the images in the batches returned so far were decoded. */
typedef struct hr_decoder_statistics {
    size_t size;
    uint64_t on_gpu;
    uint64_t on_cpu;
    uint64_t redone_on_cpu; /* the GPU began, then found damage or gave up */
} hr_decoder_statistics;

/* Returns false once `index` is past the last step. */
HR_API bool hr_pipeline_step(hr_pipeline *pipeline, int index, hr_step_info *info);
/* The value that an output gives, numbered as in hr_step_info. */
HR_API int hr_pipeline_output_value(const hr_pipeline *pipeline, int output);
HR_API void hr_pipeline_activity(hr_pipeline *pipeline, hr_activity *activity);
/* Gives the latest spans, oldest first, and returns how many. */
HR_API int hr_pipeline_spans(hr_pipeline *pipeline, hr_span *spans, int capacity);
HR_API void hr_pipeline_decoder_statistics(hr_pipeline *pipeline, hr_decoder_statistics *result);

/* The library and the machine */

typedef struct hr_gpu_info {
    size_t size;
    char name[128];
    uint64_t memory_bytes;
    int capability_major, capability_minor;
    bool is_emulated; /* the test device, whose memory is the host's */
} hr_gpu_info;

HR_API const char *hr_version(void);
/* The instruction set of the CPU kernels in use: "avx2", "neon" or "scalar". */
HR_API const char *hr_simd(void);
/* A format and the library that decodes it, or NULL once `index` is past the end. */
HR_API const char *hr_codec_description(int index);
/* How many cores the process may use, given its affinity and its container's CPU quota. */
HR_API int hr_usable_cores(void);
/* A random number below 2^53, from the operating system. */
HR_API hr_error *hr_draw_seed(uint64_t *seed);
/* Copies between the host and a GPU, or within one, and waits for that. The first of the two is
 * ordered on the default stream. */
HR_API hr_error *hr_copy_memory(void *to, const void *from, size_t bytes, int gpu);
HR_API hr_error *hr_copy_memory_on_stream(void *to, const void *from, size_t bytes, int gpu,
                                          hr_stream stream);
/* The GPU that HR_GPU_CURRENT means on this thread. */
HR_API hr_error *hr_current_gpu(int *gpu);
/* A stream for short copies, which does not wait for the default stream. The library owns it, and
 * all callers share it. */
HR_API hr_error *hr_gpu_stream(int gpu, hr_stream *stream);
/* Fails, with the reason, if there is no such GPU. */
HR_API hr_error *hr_describe_gpu(int index, hr_gpu_info *info);

#ifdef __cplusplus
}
#endif

#endif
