#include "exec/fetch.h"

#include "base/sizes.h"
#include "storage/waiting.h"

#include <stdlib.h>

/* So that one long wait does not count as slow storage. In nanoseconds. */
enum { LONGEST_NOTED_WAIT = 4000000 };

struct hr_fetcher {
    hr_plan *plan;
    hr_pool *pool;
    atomic_int references;
    atomic_bool is_interrupted;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    size_t bytes_ahead;
    hr_fetch_averages averages[]; /* for each step */
};

struct hr_fetch {
    hr_io_task task;
    hr_fetcher *fetcher;
    const hr_step *step;
    int64_t position;
    uint64_t replacement;
    hr_random random;
    /* These change under the fetcher's lock. */
    atomic_bool is_dropped, is_done;
    bool is_ahead, is_awaited, is_refused;
    size_t bytes;

    hr_error *error;
    hr_block **blocks;
    size_t block_count, block_capacity;
    char *arena;
    hr_tensor tensors[]; /* the inputs, and then the outputs */
};

enum { ARENA_BYTES = 512 };

hr_error *hr_fetcher_create(const hr_plan *plan, hr_fetcher **result) {
    hr_fetcher *fetcher = *result =
        calloc(1, sizeof *fetcher + (size_t)plan->step_count * sizeof(hr_fetch_averages));
    if (!fetcher)
        return hr_out_of_memory();
    fetcher->plan = hr_plan_retain(plan);
    fetcher->references = 1;
    pthread_mutex_init(&fetcher->lock, NULL);
    pthread_cond_init(&fetcher->finished, NULL);
    return hr_pool_create(NULL, &fetcher->pool);
}

void hr_fetcher_release(hr_fetcher *fetcher) {
    if (!fetcher || atomic_fetch_sub(&fetcher->references, 1) > 1)
        return;
    hr_pool_close(fetcher->pool);
    hr_plan_release(fetcher->plan);
    pthread_cond_destroy(&fetcher->finished);
    pthread_mutex_destroy(&fetcher->lock);
    free(fetcher);
}

void hr_fetcher_interrupt(hr_fetcher *fetcher, bool is_interrupted) {
    pthread_mutex_lock(&fetcher->lock);
    fetcher->is_interrupted = is_interrupted;
    pthread_cond_broadcast(&fetcher->finished);
    pthread_mutex_unlock(&fetcher->lock);
}

const atomic_bool *hr_fetcher_interruption(const hr_fetcher *fetcher) {
    return &fetcher->is_interrupted;
}

void hr_fetcher_tick(hr_fetcher *fetcher) {
    hr_pool_tick(fetcher->pool);
}

hr_fetch_averages *hr_fetcher_averages(hr_fetcher *fetcher, const hr_step *step) {
    return &fetcher->averages[step - fetcher->plan->steps];
}

/* Threads may overwrite each other's updates, which an estimate can bear. From the page cache, the
 * average stays 0 and is never written. */
void hr_note_wait(hr_fetch_averages *averages, int64_t nanoseconds) {
    int64_t wait = atomic_load_explicit(&averages->wait, memory_order_relaxed);
    nanoseconds = nanoseconds < LONGEST_NOTED_WAIT ? nanoseconds : LONGEST_NOTED_WAIT;
    if (wait || nanoseconds)
        atomic_store_explicit(&averages->wait, (127 * wait + nanoseconds) / 128,
                              memory_order_relaxed);
}

/* The lock is held. */
static void stop_counting_as_ahead(hr_fetch *fetch) {
    fetch->fetcher->bytes_ahead -= fetch->is_ahead ? fetch->bytes : 0;
    fetch->is_ahead = false;
}

static hr_error *allocate(const void *context, size_t bytes, void **data) {
    hr_fetch *fetch = (hr_fetch *)context;
    hr_fetcher *fetcher = fetch->fetcher;
    pthread_mutex_lock(&fetcher->lock);
    fetch->bytes += bytes;
    fetcher->bytes_ahead += fetch->is_ahead ? bytes : 0;
    bool is_too_much = fetch->is_ahead && fetcher->bytes_ahead > HR_READ_AHEAD_BYTES;
    fetch->is_refused |= is_too_much;
    if (is_too_much)
        stop_counting_as_ahead(fetch);
    pthread_mutex_unlock(&fetcher->lock);
    if (is_too_much)
        return hr_fail(HR_ERROR_MEMORY, "too much has been read ahead");
    if (!hr_reserve(&fetch->blocks, &fetch->block_capacity, fetch->block_count + 1,
                    sizeof(hr_block *)))
        return hr_out_of_memory();
    HR_TRY(hr_pool_take(fetcher->pool, HR_MEMORY_HOST, bytes, NULL,
                        &fetch->blocks[fetch->block_count]));
    *data = fetch->blocks[fetch->block_count++]->data;
    return NULL;
}

static void free_fetch(hr_fetch *fetch) {
    hr_fetcher *fetcher = fetch->fetcher;
    while (fetch->block_count)
        hr_block_release(fetch->blocks[--fetch->block_count]);
    free(fetch->blocks);
    hr_error_free(fetch->error);
    free(fetch);
    hr_fetcher_release(fetcher);
}

static hr_error *make_call(hr_fetch *fetch) {
    const hr_node *node = fetch->step->node;
    hr_call call = hr_step_call(fetch->step);
    call.position = fetch->position;
    call.replacement = fetch->replacement;
    call.random = fetch->random;
    call.directory = fetch->fetcher->plan->directory;
    call.arena = &(hr_arena){fetch->arena, ARENA_BYTES};
    call.memory = &(hr_allocator){allocate, fetch};
    for (int i = 0; i < node->edge_count; i++)
        call.inputs[i] = &fetch->tensors[i];
    for (int i = 0; i < node->output_count; i++)
        call.outputs[i] = &fetch->tensors[node->edge_count + i];
    HR_TRY(hr_check_cancelled());
    return node->op->prepare(&call, &(hr_job){0});
}

static void run(hr_io_task *task) {
    hr_fetch *fetch = (hr_fetch *)task;
    hr_fetcher *fetcher = fetch->fetcher;
    hr_fetch_averages *averages = hr_fetcher_averages(fetcher, fetch->step);
    hr_io_scope scope = {&fetch->is_dropped};
    hr_swap_io_scope(&scope);
    fetch->error = make_call(fetch);
    hr_swap_io_scope(NULL);
    hr_note_wait(averages, scope.waited);

    pthread_mutex_lock(&fetcher->lock);
    int64_t usual = averages->bytes, bytes = (int64_t)fetch->bytes + ARENA_BYTES;
    averages->bytes = usual ? (15 * usual + bytes) / 16 : bytes;
    bool is_dropped = fetch->is_dropped;
    if (fetch->is_awaited)
        pthread_cond_broadcast(&fetcher->finished);
    fetch->is_done = true;
    pthread_mutex_unlock(&fetcher->lock);
    if (is_dropped)
        free_fetch(fetch);
}

/* The bytes of an input that the call may read. */
static size_t count_input_bytes(const hr_call *call, int edge) {
    for (int i = 0; i < call->arguments->count && !call->replacement; i++) {
        const hr_binding *binding = &call->arguments->items[i];
        if (binding->edge == edge && binding->parameter->flags & HR_FOR_REPLACEMENTS)
            return 0;
    }
    return hr_tensor_bytes(call->inputs[edge]);
}

/* One allocation holds the struct, its tensors, its arena and its inputs' data. */
static hr_fetch *create_fetch(const hr_step *step, const hr_call *call) {
    const hr_node *node = step->node;
    size_t head =
        sizeof(hr_fetch) + (size_t)(node->edge_count + node->output_count) * sizeof(hr_tensor);
    size_t size = head + 64 + ARENA_BYTES;
    for (int i = 0; i < node->edge_count; i++)
        size += hr_align(count_input_bytes(call, i), 16);
    hr_fetch *fetch = calloc(1, size);
    if (!fetch)
        return NULL;
    fetch->arena = (char *)fetch + head + -((uintptr_t)fetch + head) % 64;
    char *data = fetch->arena + ARENA_BYTES;
    for (int i = 0; i < node->edge_count; i++) {
        size_t bytes = count_input_bytes(call, i);
        fetch->tensors[i] = *call->inputs[i];
        fetch->tensors[i].source = NULL;
        fetch->tensors[i].data = bytes ? memcpy(data, call->inputs[i]->data, bytes) : data;
        data += hr_align(bytes, 16);
    }
    return fetch;
}

hr_error *hr_fetch_start(hr_fetcher *fetcher, const hr_step *step, const hr_call *call,
                         bool is_ahead, hr_fetch **result) {
    hr_fetch *fetch = create_fetch(step, call);
    if (!fetch)
        return hr_out_of_memory();
    atomic_fetch_add(&fetcher->references, 1);
    fetch->task.run = run;
    fetch->fetcher = fetcher;
    fetch->step = step;
    fetch->position = call->position;
    fetch->replacement = call->replacement;
    fetch->random = call->random;
    fetch->is_ahead = is_ahead;
    hr_error *error = hr_io_submit(&fetch->task, HR_IO_SAMPLES);
    if (error)
        free_fetch(fetch);
    else
        *result = fetch;
    return error;
}

void hr_fetch_drop(hr_fetch *fetch) {
    if (!fetch)
        return;
    hr_fetcher *fetcher = fetch->fetcher;
    pthread_mutex_lock(&fetcher->lock);
    stop_counting_as_ahead(fetch);
    fetch->is_dropped = true;
    bool is_done = fetch->is_done;
    pthread_mutex_unlock(&fetcher->lock);
    if (is_done)
        free_fetch(fetch);
}

int64_t hr_fetch_position(const hr_fetch *fetch) {
    return fetch->position;
}

hr_fetch *hr_fetch_claim(hr_fetch *fetch) {
    hr_fetcher *fetcher = fetch->fetcher;
    pthread_mutex_lock(&fetcher->lock);
    bool has_failed = fetch->is_refused ||
                      (fetch->is_done && fetch->error && !hr_error_is_skippable(fetch->error));
    stop_counting_as_ahead(fetch);
    pthread_mutex_unlock(&fetcher->lock);
    if (has_failed)
        hr_fetch_drop(fetch);
    return has_failed ? NULL : fetch;
}

bool hr_fetch_answers(const hr_fetch *fetch, const hr_call *call) {
    if (fetch->position != call->position || fetch->replacement != call->replacement)
        return false;
    for (int i = 0; i < fetch->step->node->edge_count; i++) {
        const hr_tensor *own = &fetch->tensors[i], *given = call->inputs[i];
        size_t bytes = count_input_bytes(call, i);
        if (own->dtype != given->dtype || !hr_tensor_same_shape(own, given) ||
            (bytes && memcmp(own->data, given->data, bytes) != 0))
            return false;
    }
    return true;
}

bool hr_fetch_is_done(const hr_fetch *fetch) {
    return fetch->is_done;
}

hr_error *hr_fetch_await(hr_fetch *fetch) {
    hr_fetcher *fetcher = fetch->fetcher;
    pthread_mutex_lock(&fetcher->lock);
    fetch->is_awaited = true;
    while (!fetch->is_done && !fetcher->is_interrupted)
        pthread_cond_wait(&fetcher->finished, &fetcher->lock);
    bool is_done = fetch->is_done;
    pthread_mutex_unlock(&fetcher->lock);
    return is_done ? NULL : hr_fail(HR_ERROR_STORAGE, "reading was cancelled");
}

hr_error *hr_fetch_deliver(const hr_fetch *fetch, const hr_call *call) {
    const hr_node *node = fetch->step->node;
    for (int i = 0; i < node->output_count; i++) {
        const char *source = call->outputs[i]->source;
        *call->outputs[i] = fetch->tensors[node->edge_count + i];
        call->outputs[i]->source = call->outputs[i]->source ? call->outputs[i]->source : source;
    }
    if (fetch->error)
        return hr_error_copy(fetch->error);
    for (int i = 0; i < node->output_count; i++) {
        hr_tensor *output = call->outputs[i];
        HR_TRY(hr_tensor_check(output));
        const void *data = output->data;
        size_t bytes = hr_tensor_bytes(output);
        /* The GPU reads from pinned memory, and may do so after the batch has left its lane. */
        if (call->workspace->device && bytes) {
            HR_TRY(hr_call_allocate(call, bytes, &output->data));
            memcpy(output->data, data, bytes);
        }
    }
    return NULL;
}
