/* The operator contract. An operator is one constant descriptor, named hr_op_SOMETHING, in a file
 * under src/ops; the build registers it.
 *
 * Most operators supply `prepare` and a kernel. The framework checks arguments, allocates, threads,
 * copies and synchronises. */
#pragma once

#include "base/bytes.h"
#include "base/random.h"
#include "dataset/catalog.h"
#include "dataset/sampler.h"
#include "op/parameter.h"
#include "op/skips.h"
#include "op/workspace.h"
#include "storage/file.h"

/* Inputs, per-sample arguments and a condition together. */
enum { HR_MAX_EDGES = 32 };

/* What an operator with a `survey` sees of the samples that no condition leaves out. */
typedef struct hr_batch_view {
    const hr_tensor **samples; /* of the first input, if there is one, with their addresses */
    int count;
    void *notes; /* the survey's own */
    int *taken;  /* for each sample: the one that hr_batch_sample last gave it, or else itself */
} hr_batch_view;

/* Memory that one thread has in hand for small allocations. */
typedef struct hr_arena {
    char *next;
    size_t left;
} hr_arena;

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
    const hr_batch_view *batch; /* with a `survey` */
    int place;                  /* of this sample in `batch` */
} hr_call;

/* A batch's view of a node on the GPU, whose outputs have their memory. */
typedef struct hr_batch_call {
    hr_workspace *workspace;
    int count;
    hr_job **jobs;                        /* NULL for a sample that is skipped */
    const hr_tensor_list *input, *output; /* the first of each */
    hr_error **faults; /* a bad sample's error goes here, and the others are still run */
} hr_batch_call;

typedef struct hr_setup {
    int batch_size;
    hr_strings *warnings;
    hr_skips *skips; /* NULL unless bad data is to be passed over */
    hr_workers *workers;
} hr_setup;

/* The first member of a reader's state. */
typedef struct hr_reader {
    hr_sampler sampler;
    hr_strings classes; /* by label */
    hr_left_out left_out;
    uint32_t fingerprint;
    bool lacks_replacements; /* it is told what to read, and not what else it may read */
} hr_reader;

/* What the planner may assume. The job of the last three is an hr_image_job. */
typedef enum hr_fusion_kind {
    HR_FUSION_NONE,
    HR_FUSION_MAP,    /* element-wise: an hr_map_job, of which it fills in the first instruction */
    HR_FUSION_TABLE,  /* the same, with constants */
    HR_FUSION_DECODE, /* has `narrow` */
    HR_FUSION_RESAMPLE, /* keeps the layout and does not pad */
    HR_FUSION_VIEW,     /* only a window inside the image, and flips */
    HR_FUSION_STORE,    /* a view that may also pad, normalise, and change type and layout */
} hr_fusion_kind;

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
    bool is_random;
    bool is_reader;
    bool reads_files;     /* though it is no reader */
    bool works_on_host;   /* placed on the GPU, it runs on the CPU and its outputs are uploaded */
    bool is_fed;          /* its output is a batch that the user fed; `prepare` may check it */
    bool peeks_at_inputs; /* `prepare` reads their data, not only their shapes */
    bool lists_inputs;    /* its constants start with room for every input's address */
    bool takes_absent_inputs; /* other operators skip a sample that an input lacks */
    bool extra_inputs_add_outputs;
    /* A bit for each input. */
    unsigned argument_inputs; /* `prepare` reads their data, which is brought to the host */
    unsigned shape_inputs;    /* their data is not read, so it may be on either device */

    /* Optional: refuses a bad combination of arguments as the node is made. */
    hr_error *(*check)(const hr_call *call);
    /* Optional: state that lasts as long as the pipeline, and never changes. */
    hr_error *(*create)(const hr_call *call, hr_setup setup, void **state);
    void (*destroy)(void *state);

    /* Optional: looks over the batch before any sample is prepared. `call` has no sample. The
     * inputs of such an operator are complete by then, and have their addresses. */
    hr_error *(*survey)(const hr_call *call, hr_batch_view *batch);
    /* Gives the outputs' types, shapes and layouts, and fills in the job after its hr_job. */
    hr_error *(*prepare)(const hr_call *call, void *job);
    const hr_kernel *kernel;

    /* An operator without a kernel runs its jobs itself. One with none of these makes its outputs
     * in `prepare`, on the CPU, with hr_allocate_output. */
    size_t job_size;
    size_t (*scratch_bytes)(const void *job); /* optional, for `run_sample` */
    hr_error *(*run_sample)(const void *job);
    hr_error *(*run_batch)(const hr_batch_call *call);

    /* Optional: whether the kernel's passes read the other samples' jobs. Then each pass ends for
     * the whole batch before the next begins, and `check_peers` says whether two jobs fit together.
     */
    bool (*spans_batch)(const hr_call *call);
    hr_error *(*check_peers)(const void *first, const void *other);

    hr_fusion_kind (*form)(const hr_call *call); /* optional */
    /* Says that only `needed` of the job's output will be read. */
    void (*narrow)(void *job, hr_rect needed);
} hr_operator;

#define HR_PARAMETERS(...) ((const hr_parameter *const[]){__VA_ARGS__, NULL})
/* The fields of most descriptors. */
#define HR_ONE_TO_ONE .min_inputs = 1, .max_inputs = 1, .outputs = 1

/* Reading arguments. The framework has checked their counts and ranges. */

bool hr_given(const hr_call *call, const hr_parameter *parameter);
/* NULL unless the argument is per-sample. */
const hr_tensor *hr_argument_tensor(const hr_call *call, const hr_parameter *parameter);
int hr_count(const hr_call *call, const hr_parameter *parameter);
/* A single value stands for every index. Without any value or default, this is 0. */
double hr_number_at(const hr_call *call, const hr_parameter *parameter, int index);
double hr_number(const hr_call *call, const hr_parameter *parameter);
int hr_integer(const hr_call *call, const hr_parameter *parameter);
bool hr_flag(const hr_call *call, const hr_parameter *parameter);
hr_dtype hr_dtype_or(const hr_call *call, const hr_parameter *parameter, hr_dtype otherwise);
const char *hr_string(const hr_call *call, const hr_parameter *parameter);
const hr_strings *hr_string_list(const hr_call *call, const hr_parameter *parameter);
/* Fails if both are given. */
hr_error *hr_exclusive(const hr_call *call, const hr_parameter *a, const hr_parameter *b);
/* Fails if only one is given. */
hr_error *hr_together(const hr_call *call, const hr_parameter *a, const hr_parameter *b);

/* Fails if there are several values, but not `count`. */
hr_error *hr_check_value_count(const hr_call *call, const hr_parameter *parameter, int count);

/* The survey of an operator that only needs to reach other samples. */
hr_error *hr_prepare_nothing(const hr_call *call, hr_batch_view *batch);
/* Sample `index` of the first input, after a survey. */
hr_error *hr_batch_sample(const hr_call *call, int index, const hr_tensor **sample);

/* The first input's data, which must be 1-D uint8. `what` says what it stands for. */
hr_error *hr_input_bytes(const hr_call *call, const char *what, hr_bytes *bytes);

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

static inline size_t hr_operator_job_size(const hr_operator *op) {
    size_t size = op->kernel ? op->kernel->job_size : op->job_size;
    return size ? size : sizeof(hr_job);
}

/* Whether the job, and not `prepare`, is what reads an input. */
static inline bool hr_is_operand(const hr_operator *op, int input) {
    return !((op->argument_inputs | op->shape_inputs) >> input & 1);
}
