/* The operator contract. An operator is one constant descriptor, named hr_op_SOMETHING, in a file
 * under src/ops; the build registers it.
 *
 * Most operators supply `prepare` and a kernel. `prepare` looks at one sample's shapes and
 * arguments, and describes the work as a job: a plain struct that the kernel runs on either device.
 * The framework checks, allocates, threads, copies and synchronises, and splits clips into frames.
 *
 * An operator that reads files simply reads them in `prepare`. Where storage is slow, the framework
 * makes that call on the I/O queue, ahead of its batch, with no workspace and no jobs.
 */
#pragma once

#include "base/bytes.h"
#include "base/random.h"
#include "dataset/catalog.h"
#include "dataset/sampler.h"
#include "op/fusion.h"
#include "op/jobs.h"
#include "op/parameter.h"
#include "op/skips.h"
#include "op/workspace.h"
#include "storage/file.h"

/* Inputs, per-sample arguments and a condition together. */
enum { HR_MAX_EDGES = 32 };

/* What an operator that prepares whole batches sees: the samples that no condition leaves out. */
typedef struct hr_batch_view {
    const hr_tensor **samples; /* of the first input, if there is one, with their addresses */
    int count;
    void *notes; /* whatever the operator worked out for the whole batch */
    int *taken;  /* for each sample: the one that hr_batch_sample last gave it, or else itself */
} hr_batch_view;

/* A piece of the workspace's memory that one thread cuts small allocations from, without a lock. */
typedef struct hr_arena {
    char *next;
    size_t left;
} hr_arena;

/* Where a batch's images were decoded. */
typedef struct hr_decoder_counts {
    atomic_int on_gpu, on_cpu, redone_on_cpu;
} hr_decoder_counts;

/* One sample's view of a node. Before any sample exists, in `check` and `create`, there are no
 * tensors, and only constant arguments may be read. */
typedef struct hr_call {
    const hr_bindings *arguments;
    hr_placement placement;
    int input_count;
    const hr_tensor *inputs[HR_MAX_EDGES]; /* then the per-sample arguments */
    hr_tensor *outputs[HR_MAX_OUTPUTS];    /* zeroed, but for the first input's source */
    const void *state;
    hr_random random;
    int64_t position;     /* how many samples the pipeline has made before this one */
    uint64_t replacement; /* if not 0, a random number by which readers choose another sample */
    int directory;        /* where relative paths start */
    hr_workspace *workspace;
    hr_arena *arena;            /* optional */
    const hr_allocator *memory; /* in place of the workspace, for a call on the I/O queue */
    hr_job_list *jobs;          /* the sample's */
    /* If not 0, the first input and output are number `frame` of so many frames. The output may
     * instead be shaped as the whole clip, with an F that does not come first. */
    int frames;
    int frame;
    const hr_batch_view *batch; /* for an operator that prepares whole batches */
    int place;                  /* of this sample in `batch` */
    hr_decoder_counts *decoded; /* for a decoder to add to */
    bool will_be_narrowed;      /* see hr_fusion */
} hr_call;

/* A batch's view of a decoder or a transfer on the GPU, whose outputs have their memory. */
typedef struct hr_batch_call {
    hr_workspace *workspace;
    int count;
    hr_job **jobs;                        /* NULL for a sample that is skipped */
    const hr_tensor_list *input, *output; /* the first of each */
    hr_error **faults; /* a bad sample's error goes here, and the others are still run */
    hr_decoder_counts *decoded;
} hr_batch_call;

typedef struct hr_setup {
    int batch_size, batches_in_flight;
    hr_strings *warnings;
    hr_skips *skips; /* NULL unless bad data is to be passed over */
    int directory;   /* where relative paths start */
} hr_setup;

/* The first member of a reader's state. */
typedef struct hr_reader {
    hr_sampler sampler;
    hr_strings classes; /* by label */
    hr_left_out left_out;
    uint32_t fingerprint;
    bool lacks_replacements; /* it is told what to read, and not what else it may read */
    atomic_uint *versions;   /* for each sample that is an object, a digest once it has been read */
    struct hr_sample_stream *stream; /* if it reads its archives as streams */
} hr_reader;

typedef enum hr_operator_kind {
    HR_KIND_KERNEL,   /* its kernel runs the jobs that `prepare` makes */
    HR_KIND_HOST,     /* `prepare` itself makes the outputs, on the CPU, with hr_allocate_output */
    HR_KIND_READER,   /* the same, from files. Its state starts with an hr_reader */
    HR_KIND_DECODER,  /* its hr_decoder runs the jobs, with a codec or one of the GPU's engines */
    HR_KIND_SOURCE,   /* its output is a batch that the user fed, which `prepare` may check */
    HR_KIND_TRANSFER, /* copies between devices */
    HR_KIND_CALLBACK, /* calls the user's function */
} hr_operator_kind;

enum {
    HR_OP_RANDOM = 1 << 0,
    HR_OP_READS_FILES = 1 << 1, /* though it is no reader */
    HR_OP_READS_DATA = 1 << 2,  /* `prepare` goes through its inputs' data, so it is slow */
    HR_OP_UPLOADS = 1 << 3, /* placed on the GPU, it runs on the CPU and its outputs are copied */
    HR_OP_LISTS_INPUTS = 1 << 4,     /* its constants start with room for every input's address */
    HR_OP_MERGES = 1 << 5,           /* it also runs on a sample that some of its inputs lack */
    HR_OP_OUTPUT_PER_INPUT = 1 << 6, /* each input past `min_inputs` adds an output */
    HR_OP_KEEPS_ELEMENTS = 1 << 7,   /* its output is its input, but for the shape and layout */
};

typedef enum hr_input_role {
    HR_DATA,       /* an operand: the job reads it, on the node's device */
    HR_HOST_DATA,  /* `prepare` reads it, so it is brought to the host */
    HR_SHAPE_ONLY, /* its data is not read, so it may be on either device */
} hr_input_role;

/* A sample without a layout counts as the first of these that has its number of dimensions, and
 * neither a depth nor frames. */
typedef struct hr_layouts {
    const char *description;  /* completes "expected ..." */
    const char *const *names; /* ending in NULL */
} hr_layouts;

typedef struct hr_input {
    hr_input_role role;
    const hr_layouts *layouts; /* NULL takes any */
    /* It may be a clip, whose layout has an F in front. `prepare` is then called for each frame,
     * with that frame of the inputs and the arguments. A kernel that takes any layout gets the
     * whole clip, unless an argument differs by frame. */
    bool takes_frames;
} hr_input;

/* The last stands for any further inputs. With none, every input is HR_DATA of any layout. */
typedef struct hr_inputs {
    const hr_input *items;
    int count;
} hr_inputs;

#define HR_INPUTS(...)                                                                             \
    { (const hr_input[]){__VA_ARGS__}, sizeof((const hr_input[]){__VA_ARGS__}) / sizeof(hr_input) }

typedef struct hr_decoder {
    size_t job_size;
    size_t (*scratch_bytes)(const void *job); /* optional, for `run_on_cpu` */
    hr_error *(*run_on_cpu)(const void *job);
    hr_error *(*run_on_gpu)(const hr_batch_call *call);
} hr_decoder;

/* For an operator whose samples depend on each other. Each function is optional. */
typedef struct hr_batch_methods {
    /* Looks over the batch before any sample is prepared. `call` has no sample. The inputs are
     * complete by then, and have their addresses. */
    hr_error *(*prepare)(const hr_call *call, hr_batch_view *batch);
    /* Whether the kernel's passes read the other samples' jobs. Then each pass ends for the whole
     * batch before the next begins, and `check_peers` says whether two jobs fit together. */
    bool (*spans)(const hr_call *call);
    hr_error *(*check_peers)(const void *first, const void *other);
} hr_batch_methods;

enum {
    HR_ON_CPU = 1 << HR_CPU,
    HR_ON_GPU = 1 << HR_GPU,
    HR_ON_MIXED = 1 << HR_MIXED,
    HR_ON_BOTH = HR_ON_CPU | HR_ON_GPU,
};

typedef struct hr_operator {
    const char *name;
    const char *help;
    unsigned devices;
    int min_inputs, max_inputs, outputs;
    const hr_parameter *const *parameters; /* ending in NULL */
    hr_operator_kind kind;
    unsigned flags;
    hr_inputs inputs;

    /* Optional: the number of outputs, where `adds_outputs` cannot say it. Give some parameter
     * `adds_outputs` all the same, so that the stubs do not promise a fixed number. */
    int64_t (*count_outputs)(const hr_call *call);
    /* Optional: refuses a bad combination of arguments as the node is made. */
    hr_error *(*check)(const hr_call *call);
    /* Optional: state that lasts as long as the pipeline, and never changes. */
    hr_error *(*create)(const hr_call *call, hr_setup setup, void **state);
    void (*destroy)(void *state);

    /* Gives the outputs' types, shapes and layouts, and fills in the job after its hr_job. */
    hr_error *(*prepare)(const hr_call *call, void *job);
    const hr_kernel *kernel;   /* for HR_KIND_KERNEL */
    const hr_decoder *decoder; /* for HR_KIND_DECODER */

    const hr_batch_methods *batch; /* optional */
    const hr_fusion *fusion;       /* optional */
    /* Optional, for an operator without inputs: the first output goes on through this operator, in
     * a step of its own that has the same arguments. It runs on the device that the node asks for.
     */
    const struct hr_operator *sequel;
} hr_operator;

#define HR_PARAMETERS(...) ((const hr_parameter *const[]){__VA_ARGS__, NULL})
/* The fields of most descriptors. */
#define HR_ONE_TO_ONE .min_inputs = 1, .max_inputs = 1, .outputs = 1

/* Reading arguments. The framework has checked their counts and ranges. */

static inline bool hr_given(const hr_call *call, const hr_parameter *parameter) {
    return hr_bindings_find(call->arguments, parameter);
}

static inline int hr_count(const hr_call *call, const hr_parameter *parameter) {
    const hr_binding *binding = hr_bindings_find(call->arguments, parameter);
    return !binding            ? parameter->initial.count
           : binding->edge < 0 ? binding->count
                               : (int)hr_tensor_elements(call->inputs[binding->edge]);
}

/* Like hr_number_at, for the tensor of a per-sample argument. */
double hr_sample_number_at(const hr_tensor *sample, int index);

/* A single value stands for every index. Without any value or default, this is 0. */
static inline double hr_number_at(const hr_call *call, const hr_parameter *parameter, int index) {
    const hr_binding *binding = hr_bindings_find(call->arguments, parameter);
    if (binding && binding->edge >= 0)
        return hr_sample_number_at(call->inputs[binding->edge], index);
    const double *numbers = binding ? binding->numbers : parameter->initial.values;
    const int count = binding ? binding->count : parameter->initial.count;
    return count == 1 ? numbers[0] : index < count ? numbers[index] : 0;
}

static inline double hr_number(const hr_call *call, const hr_parameter *parameter) {
    return hr_number_at(call, parameter, 0);
}

static inline bool hr_flag(const hr_call *call, const hr_parameter *parameter) {
    return hr_number(call, parameter) != 0;
}

/* NULL unless the argument is per-sample. */
const hr_tensor *hr_argument_tensor(const hr_call *call, const hr_parameter *parameter);
int hr_integer(const hr_call *call, const hr_parameter *parameter);
hr_dtype hr_dtype_or(const hr_call *call, const hr_parameter *parameter, hr_dtype otherwise);
const char *hr_string(const hr_call *call, const hr_parameter *parameter);
const hr_strings *hr_string_list(const hr_call *call, const hr_parameter *parameter);
/* Fails if both are given. */
hr_error *hr_exclusive(const hr_call *call, const hr_parameter *a, const hr_parameter *b);
/* Fails if only one is given. */
hr_error *hr_together(const hr_call *call, const hr_parameter *a, const hr_parameter *b);

/* Fails if there are several values, but not `count`. */
hr_error *hr_check_value_count(const hr_call *call, const hr_parameter *parameter, int count);

/* For an operator that only needs to reach other samples. */
extern const hr_batch_methods hr_reaches_other_samples;
/* Sample `index` of the first input, for an operator that prepares whole batches. In a call for one
 * frame, it is that frame of the sample. */
hr_error *hr_batch_sample(const hr_call *call, int index, hr_tensor *sample);

/* The first input's data, which must be 1-D bytes. `what` says what it stands for. */
hr_error *hr_input_bytes(const hr_call *call, const char *what, hr_bytes *bytes);

/* Replaces the sample's one job with `count` zeroed ones in `call->jobs`, which idle cores may
 * share. The caller fills in each, and its offsets. */
hr_error *hr_split_into_jobs(const hr_call *call, int64_t count);
/* Replaces it with a copy of `job`, which is for `kernel`, for each slice of the first output
 * along `axis`. Each copy writes its own slice, and reads from the start of the input. */
hr_error *hr_split_into_slices(const hr_call *call, const hr_kernel *kernel, const void *job,
                               int axis);
/* Replaces the sample's jobs with `count` copies of them. Each copy reads and writes so many bytes
 * further on than the one before. */
hr_error *hr_repeat_jobs(const hr_call *call, int64_t count, size_t input_stride,
                         size_t output_stride);
/* Gives output `index`, which has its type and shape, host memory to be filled in `prepare`. */
hr_error *hr_allocate_output(const hr_call *call, int index);
/* Host memory that lasts until the batch is done. */
hr_error *hr_call_allocate(const hr_call *call, size_t bytes, void **data);
/* Room for a table, which the kernel finds at job->constants on either device. A table that is the
 * same for every sample may be part of the state instead; it is then uploaded once a batch. */
hr_error *hr_call_constants(const hr_call *call, hr_job *job, size_t bytes, void **table);
/* Gives `to` the type, shape and layout of `from`. */
void hr_shape_like(hr_tensor *to, const hr_tensor *from);
/* hr_call_allocate, for the functions that read files. */
hr_allocator hr_call_allocator(const hr_call *call);

/* For a decoder on the GPU: has the host decode sample `index`, and queues its upload. An error
 * from `decode` is that sample's fault. */
hr_error *hr_decode_and_upload(const hr_batch_call *call, int index,
                               hr_error *(*decode)(const void *job, void *output));

/* For the framework. */

extern const hr_parameter hr_seed_parameter;
/* Copies to the device that the node is placed on. */
extern const hr_operator hr_transfer_operator;
extern const hr_operator hr_callback_operator;

/* The operator's own parameters, then those that every operator takes, then NULL. */
const hr_parameter *hr_operator_parameter(const hr_operator *op, int index);
const hr_parameter *hr_operator_find_parameter(const hr_operator *op, const char *name);
hr_placement hr_operator_placement(const hr_operator *op, hr_placement asked, bool has_gpu_input);
int64_t hr_operator_output_count(const hr_operator *op, const hr_node_spec *spec);

/* Checks a sample, and has the operator prepare its jobs. */
hr_error *hr_operator_prepare(const hr_operator *op, const hr_call *call);
hr_error *hr_run_transfer(const hr_batch_call *call);

/* Whether it works out its outputs, and does not just pass batches on. */
static inline bool hr_operator_computes(const hr_operator *op) {
    return op->kind != HR_KIND_SOURCE && op->kind != HR_KIND_TRANSFER &&
           op->kind != HR_KIND_CALLBACK;
}

static inline bool hr_operator_has_jobs(const hr_operator *op) {
    return op->kind == HR_KIND_KERNEL || op->kind == HR_KIND_DECODER;
}

static inline bool hr_operator_reads_files(const hr_operator *op) {
    return op->kind == HR_KIND_READER || op->flags & HR_OP_READS_FILES;
}

/* Whether `prepare` reads its operands' data, and not only their shapes. */
static inline bool hr_operator_reads_data(const hr_operator *op) {
    return op->kind == HR_KIND_DECODER || op->flags & HR_OP_READS_DATA;
}

static inline bool hr_operator_prepares_batches(const hr_operator *op) {
    return op->batch && op->batch->prepare;
}

static inline size_t hr_operator_job_size(const hr_operator *op) {
    return op->kernel ? op->kernel->job_size : op->decoder ? op->decoder->job_size : sizeof(hr_job);
}

static inline const hr_input *hr_operator_input(const hr_operator *op, int index) {
    static const hr_input any = {HR_DATA};
    return op->inputs.count ? &op->inputs.items[hr_min(index, op->inputs.count - 1)] : &any;
}

/* Whether the job, and not `prepare`, is what reads an input. */
static inline bool hr_is_operand(const hr_operator *op, int input) {
    return hr_operator_input(op, input)->role == HR_DATA;
}
