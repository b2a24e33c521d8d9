/* For each operator, searches its descriptor for a call that works, and then spoils each input and
 * each argument in turn. Every call must end in an error or in outputs, and the CPU and the GPU
 * must agree on which, and on the bytes.
 *
 * With an operator's name, it tries that one for longer and prints each call. */
#include "scenario.h"
#include "video_file.h"

#include "base/checksum.h"
#include "kernels/convert.h"
#include "op/operator.h"
#include "op/registry.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

/* A huge argument may ask for any amount of memory. */
enum { MOST_BYTES = 5 << 20 };

void *__real_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    return bytes > MOST_BYTES ? MAP_FAILED
                              : __real_mmap(at, bytes, protection, flags, file, offset);
}

int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    return bytes > MOST_BYTES ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

void *__real_malloc(size_t bytes);
void *__wrap_malloc(size_t bytes) {
    return bytes > MOST_BYTES ? NULL : __real_malloc(bytes);
}

static hr_runtime
    *runtime; /* for all the calls, since starting threads would take most of the time */

enum { MOST_INPUTS = 3, MOST_ARGUMENTS = 6, MOST_VALUES = 9, SEARCHES = 20000, MIXTURES = 40 };

typedef struct input {
    hr_tensor tensor;
    double values[MOST_VALUES]; /* repeated; noise if all are 0 */
} input;

#define ARRAY(type, rank, ...)                                                                     \
    NULL, NULL, HR_##type, rank, {                                                                 \
        __VA_ARGS__                                                                                \
    }

enum { JPEG_FILE, WAV_FILE, NPY_FILE, USUAL_INPUTS = 14 };
static input inputs[] = {
    {{ARRAY(UINT8, 1, 0)}},
    {{ARRAY(UINT8, 1, 0)}},
    {{ARRAY(UINT8, 1, 0)}},
    {{ARRAY(UINT8, 3, 9, 13, 3), "HWC"}},
    {{ARRAY(FLOAT32, 2, 2, 4)}, {0.1, 0.2, 0.6, 0.7, 0.3, 0.3, 0.9, 0.8}},
    {{ARRAY(FLOAT32, 2, 2, 3)}, {1, 0.5, 0, 0, 1, 2}},
    {{ARRAY(FLOAT32, 2, 3, 3)}, {1, 0.5, 0, 0, 1, 2, 0, 0, 1}},
    {{ARRAY(INT32, 1, 2)}, {1, 2}},
    {{ARRAY(INT32, 2, 2, 3)}, {1, 0, 1, 2, 1, 2}},
    {{ARRAY(INT32, 0, 0)}, {1}},
    {{ARRAY(UINT8, 2, 6, 7), "HW"}},
    {{ARRAY(FLOAT32, 4, 2, 3, 4, 5), "CDHW"}, {1, -2, 0.5, 9}},
    {{ARRAY(UINT8, 1, 3)}, {0x20, 7, 9}}, /* two bytes, as an LZ4 block */
    {{ARRAY(FLOAT32, 1, 700)}, {0.5, -0.25, 0, 1}},
    /* Empty */
    {{ARRAY(UINT8, 3, 0, 5, 3), "HWC"}},
    {{ARRAY(UINT8, 3, 4, 0, 3), "HWC"}},
    {{ARRAY(UINT8, 3, 4, 5, 0), "HWC"}},
    {{ARRAY(FLOAT32, 2, 0, 4)}},
    {{ARRAY(UINT8, 1, 0)}},
    /* One pixel */
    {{ARRAY(UINT8, 3, 1, 1, 3), "HWC"}},
    {{ARRAY(FLOAT32, 3, 1, 1, 1), "CHW"}, {0.5}},
    /* Other ranks */
    {{ARRAY(UINT8, 4, 2, 4, 5, 3), "FHWC"}},
    {{ARRAY(UINT8, 8, 1, 2, 1, 2, 1, 2, 1, 3)}},
    /* Volumes */
    {{ARRAY(UINT8, 4, 3, 4, 5, 3), "DHWC"}},
    {{ARRAY(INT16, 5, 2, 2, 3, 4, 5), "FCDHW"}},
    {{ARRAY(UINT8, 4, 2, 3, 4, 5), "CFHW"}},
    {{ARRAY(UINT8, 5, 3, 2, 3, 4, 5), "CFDHW"}},
    {{ARRAY(UINT8, 5, 3, 0, 3, 4, 5), "CFDHW"}},
    {{ARRAY(FLOAT32, 3, 0, 4, 5), "DHW"}},
    {{ARRAY(FLOAT32, 4, 2, 3, 0, 5), "CDHW"}},
    /* Other types and values */
    {{ARRAY(BOOL, 3, 4, 5, 3), "HWC"}, {1, 0, 1}},
    {{ARRAY(FLOAT16, 3, 3, 4, 5), "CHW"}, {1, -7, 60000}},
    {{ARRAY(UINT64, 3, 4, 5, 3)}, {1e19, 3}},
    {{ARRAY(FLOAT32, 3, 4, 5, 3), "HWC"}, {NAN, INFINITY, -INFINITY, 3e38, 1}},
    {{ARRAY(FLOAT32, 2, 2, 4)}, {NAN, 0, 3e38, -3e38, 1}},
    {{ARRAY(FLOAT64, 2, 2, 3)}, {1e300, -1e300, 1}},
    {{ARRAY(INT64, 1, 2)}, {-1e19, 1e19}},
};

static const double usual_numbers[] = {0, 1, 1, 2, 3, 4, 0.5};
static const double bad_numbers[] = {NAN,        INFINITY, -1,     0,    65536,
                                     0x1p31 - 1, -0x1p31,  0x1p53, 3e38, -1e300};
static const char *const texts[] = {"",           "HWC",       "layout",   "add",
                                    "xyWH",       "W",         "jpg",      "images",
                                    "images.tar", "coco.json", "images/a", "ABCDEFGHIJKLMNOP"};

static const char *only;

#define ANY_OF(array) (array)[draw(0, HR_COUNT_OF(array) - 1)]

typedef struct argument {
    const hr_parameter *parameter;
    int count;
    double numbers[MOST_VALUES];
    const char *text;
    bool is_per_sample;
} argument;

typedef struct trial {
    const hr_operator *op;
    int input_count, argument_count;
    int inputs[MOST_INPUTS];
    argument arguments[MOST_ARGUMENTS + 1];
} trial;

static int make_inputs(void **state) {
    static const char npy[] =
        "\x93NUMPY\1\0\x36\0{'descr':'|u1','fortran_order':False,'shape':(2,),}  \n12";
    static const char wav[] = "RIFF\x2C\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\0\0\0\0\1\0\0\4\0\x10\0"
                              "data\x08\0\0\0stereo!!";
    for (input *in = inputs; in < inputs + HR_COUNT_OF(inputs); in++) {
        int period = MOST_VALUES;
        while (period && in->values[period - 1] == 0)
            period--;
        in->tensor.data = noise(hr_tensor_bytes(&in->tensor) + 1);
        for (size_t i = 0; period && i < hr_tensor_elements(&in->tensor); i++)
            hr_store_double(in->tensor.data, i, in->tensor.dtype, in->values[i % period]);
    }
    int status = make_files(state);
    const hr_bytes files[] = {jpeg, HR_LITERAL_BYTES(wav), {(const uint8_t *)npy, sizeof npy - 1}};
    for (int i = JPEG_FILE; i <= NPY_FILE; i++) {
        free(inputs[i].tensor.data);
        inputs[i].tensor.data = (void *)files[i].data;
        inputs[i].tensor.shape[0] = (int64_t)files[i].size;
    }
    return status;
}

/* The sources are named "0", "1" and so on, and `fed` gets a sample for each. */
static hr_error *add_source(hr_graph *graph, hr_tensor sample, hr_tensor *fed, int *count,
                            hr_edge *edge) {
    char name[] = {(char)('0' + *count), 0};
    fed[(*count)++] = sample;
    return hr_graph_add_node(graph, &(hr_node_spec){sizeof(hr_node_spec), "external_source", name},
                             edge);
}

static hr_error *define_trial(hr_graph *graph, const trial *t, hr_placement placement,
                              hr_tensor *fed) {
    hr_edge edges[MOST_INPUTS], output;
    hr_argument arguments[MOST_ARGUMENTS + 1];
    int sources = 0;
    for (int i = 0; i < t->input_count; i++)
        HR_TRY(add_source(graph, inputs[t->inputs[i]].tensor, fed, &sources, &edges[i]));
    for (int i = 0; i < t->argument_count; i++) {
        const argument *a = &t->arguments[i];
        arguments[i] = (hr_argument){a->parameter->name, a->numbers, &a->text, (size_t)a->count};
        if (a->is_per_sample)
            HR_TRY(add_source(graph,
                              (hr_tensor){(void *)a->numbers, NULL, HR_FLOAT64, 1, {a->count}}, fed,
                              &sources, &arguments[i].per_sample));
    }
    hr_node_spec spec = {sizeof spec,    t->op->name, .placement = placement,
                         t->input_count, edges,       t->argument_count,
                         arguments};
    HR_TRY(hr_graph_add_node(graph, &spec, &output));
    for (; output.output < hr_max(t->op->outputs, 1); output.output++)
        HR_TRY(hr_graph_add_output(graph, output));
    return NULL;
}

/* Their bits depend on the order of an instruction's operands. */
static void settle_nans(const hr_tensor *sample) {
    for (size_t i = 0, count = hr_tensor_elements(sample);
         hr_dtype_is_float(sample->dtype) && i < count; i++)
        if (isnan(hr_load_double(sample->data, i, sample->dtype)))
            hr_store_double(sample->data, i, sample->dtype, NAN);
}

static hr_error *run_pipeline(hr_pipeline *pipeline, const hr_tensor *fed, uint32_t *checksum) {
    const char *name;
    for (int i = 0; (name = hr_pipeline_input_name(pipeline, i)); i++)
        HR_TRY(hr_pipeline_feed(pipeline, name, (hr_tensor[]){fed[*name - '0'], fed[*name - '0']},
                                2, HR_CPU, NULL));
    hr_batch *outputs[HR_MAX_OUTPUTS];
    HR_TRY(hr_pipeline_run(pipeline, outputs));
    for (int i = 0; i < hr_pipeline_output_count(pipeline); i++) {
        const hr_tensor *samples = hr_batch_samples(outputs[i]);
        assert_ok(hr_tensor_check(samples));
        assert_ok(hr_batch_wait(outputs[i])); /* the emulated GPU's memory is the host's */
        settle_nans(samples);
        settle_nans(samples + 1);
        *checksum += hr_crc32c((hr_bytes){samples->data, hr_samples_bytes(samples, 2)});
        hr_batch_release(outputs[i]);
    }
    return NULL;
}

/* Gives the kind of error, or 0. */
static int run_on(const trial *t, hr_placement placement, uint32_t *checksum) {
    hr_graph *graph;
    hr_pipeline *pipeline = NULL;
    hr_tensor fed[MOST_INPUTS + MOST_ARGUMENTS + 1];
    hr_pipeline_options options = {sizeof options, 2, .prefetch_depth = 1, .runtime = runtime};
    assert_ok(hr_graph_create(&graph));
    hr_error *error = define_trial(graph, t, placement, fed);
    error = error ? error : hr_pipeline_create(graph, &options, &pipeline);
    error = error ? error : run_pipeline(pipeline, fed, checksum);
    int kind = error ? (int)hr_error_kind_of(error) : 0;
    if (error && kind != HR_ERROR_MEMORY && !strstr(hr_error_message(error), t->op->name))
        fail_msg("\"%s\" does not name %s", hr_error_message(error), t->op->name);
    hr_error_free(error);
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
    return kind;
}

static void describe(const trial *t) {
    fprintf(stderr, "%s:", t->op->name);
    for (int i = 0; i < t->input_count; i++)
        fprintf(stderr, " inputs[%d]", t->inputs[i]);
    for (const argument *a = t->arguments; a < t->arguments + t->argument_count; a++)
        fprintf(stderr, " %s=%s/%g,%g(%d)", a->parameter->name, a->text, a->numbers[0],
                a->numbers[1], a->count);
    fputc('\n', stderr);
}

static bool works(const trial *t) {
    if (only)
        describe(t);
    uint32_t on_cpu = 0, on_gpu = 0;
    int kind = run_on(t, HR_CPU, &on_cpu);
    if (kind || t->op->devices == HR_ON_CPU)
        return !kind;
    kind = run_on(t, t->op->devices & HR_ON_GPU ? HR_GPU : HR_MIXED, &on_gpu);
    if (kind != HR_ERROR_MEMORY && (kind || on_cpu != on_gpu)) {
        describe(t);
        fail_msg("the devices disagree");
    }
    return true;
}

static argument draw_argument(const hr_parameter *parameter) {
    argument a = {parameter, 1, .text = ANY_OF(texts)};
    int choices = 0;
    while (parameter->choices && parameter->choices[choices])
        choices++;
    if (choices)
        a.text = parameter->choices[draw(0, choices - 1)];
    if (parameter->type != HR_PARAMETER_STRING && parameter->max_count > 1)
        a.count = draw(1, hr_min(parameter->max_count, draw(2, MOST_VALUES)));
    for (int i = 0; i < a.count; i++)
        a.numbers[i] =
            parameter->type == HR_PARAMETER_DTYPE ? draw(0, HR_BOOL) : ANY_OF(usual_numbers);
    return a;
}

/* Replaces the argument, or adds it. */
static argument *put_argument(trial *t, argument a) {
    int i = 0;
    while (i < hr_min(t->argument_count, MOST_ARGUMENTS) &&
           t->arguments[i].parameter != a.parameter)
        i++;
    t->argument_count = hr_max(t->argument_count, i + 1);
    t->arguments[i] = a;
    return &t->arguments[i];
}

static const hr_parameter *any_parameter(const hr_operator *op) {
    int count = 1;
    while (hr_operator_parameter(op, count))
        count++;
    return hr_operator_parameter(op, draw(0, count - 1));
}

static trial draw_trial(const hr_operator *op, int extra_arguments) {
    trial t = {op, draw(op->min_inputs, hr_min(op->max_inputs, MOST_INPUTS))};
    for (int i = 0; i < t.input_count; i++)
        t.inputs[i] = draw(0, 1) ? NPY_FILE + 1 : draw(0, USUAL_INPUTS - 1);
    const hr_parameter *parameter;
    for (int i = 0; (parameter = hr_operator_parameter(op, i)); i++)
        if (parameter->flags & HR_REQUIRED)
            put_argument(&t, draw_argument(parameter));
    while (extra_arguments--)
        put_argument(&t, draw_argument(any_parameter(op)));
    return t;
}

static void spoil_argument(trial *t, const hr_parameter *parameter, double number) {
    argument *a = put_argument(t, draw_argument(parameter));
    for (int i = 0, spared = draw(-1, 1); i < a->count; i++)
        a->numbers[i] = i == spared && a->count > 1 ? a->numbers[i] : number;
    a->is_per_sample = parameter->flags & HR_PER_SAMPLE && draw(0, 1);
    a->count *= draw(0, 19) > 0;
}

static void spoil_in_every_way(const trial *good) {
    for (int i = 0; i < good->input_count; i++)
        for (int kind = 0; kind < (int)HR_COUNT_OF(inputs); kind++) {
            trial t = *good;
            t.inputs[i] = kind;
            works(&t);
        }
    const hr_parameter *parameter;
    for (int i = 0; (parameter = hr_operator_parameter(good->op, i)); i++)
        for (size_t k = 0; k < HR_COUNT_OF(bad_numbers) && !(parameter->flags & HR_IGNORED); k++) {
            trial t = *good;
            spoil_argument(&t, parameter, bad_numbers[k]);
            works(&t);
        }
    for (int i = 0; i < (only ? 20 : 1) * MIXTURES; i++) {
        trial t = draw(0, 3) ? *good : draw_trial(good->op, 1);
        put_argument(&t, draw_argument(any_parameter(t.op)));
        if (draw(0, 1))
            spoil_argument(&t, any_parameter(t.op), ANY_OF(bad_numbers));
        if (t.input_count && draw(0, 1))
            t.inputs[draw(0, t.input_count - 1)] = draw(0, HR_COUNT_OF(inputs) - 1);
        works(&t);
    }
}

/* The search does not find every reader's files, and the emulated GPU has no optical flow engine.
 * Those operators must still refuse cleanly here, and have their own tests. */
static void every_operator_refuses_or_works(void **state) {
    const hr_bytes video = make_video((hr_bytes[]){jpeg, jpeg}, 2, 40, 50);
    for (const hr_operator *const *op = hr_operators; *op; op++) {
        if ((*op)->kind == HR_KIND_SOURCE || (only && strcmp(only, (*op)->name) != 0))
            continue;
        restart_draws(
            (uint64_t)hr_crc32c((hr_bytes){(const uint8_t *)(*op)->name, strlen((*op)->name)})
            << 32);
        bool takes_video = strstr((*op)->name, "video"), is_found = false;
        bool may_fail = hr_operator_reads_files(*op) || (takes_video && !has_media_module()) ||
                        strcmp((*op)->name, "optical_flow") == 0;
        hr_bytes file = takes_video ? video : jpeg;
        inputs[JPEG_FILE].tensor.data = (void *)file.data;
        inputs[JPEG_FILE].tensor.shape[0] = (int64_t)file.size;
        trial t;
        for (int i = 0; !is_found && i < (may_fail ? 100 : SEARCHES); i++) {
            t = draw_trial(*op, i % 3);
            is_found = works(&t);
        }
        if (!is_found && !may_fail)
            fail_msg("no call of %s works", (*op)->name);
        spoil_in_every_way(&t);
    }
    free((void *)video.data);
}

int main(int count, char **words) {
    only = words[1];
    assert_ok(hr_runtime_create(1, &runtime));
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_operator_refuses_or_works)};
    int failures = cmocka_run_group_tests(tests, make_inputs, remove_files);
    hr_runtime_release(runtime);
    return failures;
}
