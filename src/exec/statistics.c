#include "exec/statistics.h"

#include "base/clock.h"
#include "base/system/environment.h"

#include <stdlib.h>

/* Events cost a few microseconds each, so they time one batch in this many nanoseconds. */
enum { THOROUGH_PERIOD = 25000000, THOROUGH_FIRST_BATCHES = 4 };

typedef struct hr_step_meter {
    _Atomic int64_t host_time;
    int64_t start, waited_before;
    hr_event before, after;
    bool is_stamped;
} hr_step_meter;

hr_error *hr_statistics_init(hr_statistics *statistics, const hr_plan *plan) {
    const char *choice = HR_SETTING("HEADRACE_STATISTICS");
    pthread_mutex_init(&statistics->lock, NULL);
    statistics->is_on = !choice || strcmp(choice, "0") != 0;
    statistics->steps = calloc((size_t)plan->step_count, sizeof(hr_step_totals));
    return statistics->steps ? NULL : hr_out_of_memory();
}

void hr_statistics_destroy(hr_statistics *statistics) {
    pthread_mutex_destroy(&statistics->lock);
    free(statistics->steps);
}

hr_error *hr_meter_init(hr_meter *meter, hr_statistics *statistics, const hr_plan *plan,
                        hr_workspace *workspace, int lane) {
    *meter = (hr_meter){statistics, plan, workspace, lane};
    meter->steps = calloc((size_t)plan->step_count, sizeof(hr_step_meter));
    return meter->steps ? NULL : hr_out_of_memory();
}

void hr_meter_destroy(hr_meter *meter) {
    for (int i = 0; meter->steps && i < meter->plan->step_count; i++) {
        hr_device *device = meter->plan->device;
        if (meter->steps[i].before)
            device->methods->destroy_event(device, meter->steps[i].before);
        if (meter->steps[i].after)
            device->methods->destroy_event(device, meter->steps[i].after);
    }
    free(meter->steps);
}

int64_t hr_meter_now(const hr_meter *meter) {
    return meter->statistics->is_on ? hr_now() : 0;
}

static void add_host_time(hr_meter *meter, const hr_step *step, int64_t nanoseconds) {
    atomic_fetch_add_explicit(&meter->steps[step - meter->plan->steps].host_time, nanoseconds,
                              memory_order_relaxed);
}

void hr_meter_charge(hr_meter *meter, const hr_step *step, int64_t *since, int weight) {
    int64_t now = hr_meter_now(meter);
    add_host_time(meter, step, (now - *since) * weight);
    *since = now;
}

/* The lock is held. */
static void push_span(hr_statistics *statistics, hr_span span) {
    statistics->spans[statistics->span_count++ % HR_KEPT_SPANS] = span;
}

static void add_span(hr_meter *meter, int what, int64_t start, int64_t end) {
    pthread_mutex_lock(&meter->statistics->lock);
    push_span(meter->statistics, (hr_span){meter->workspace->batch_number, start, end - start, what,
                                           meter->lane, false});
    pthread_mutex_unlock(&meter->statistics->lock);
}

void hr_meter_add_span(hr_meter *meter, int what, int64_t start) {
    if (meter->statistics->is_on)
        add_span(meter, what, start, hr_now());
}

void hr_meter_add_storage_wait(hr_meter *meter, int64_t nanoseconds) {
    pthread_mutex_lock(&meter->statistics->lock);
    meter->statistics->activity.storage_wait_seconds += (double)nanoseconds * 1e-9;
    pthread_mutex_unlock(&meter->statistics->lock);
}

static bool stamp(hr_meter *meter, hr_event *event) {
    hr_device *device = meter->plan->device;
    hr_error *error = device->methods->stamp(device, meter->workspace->stream, event);
    hr_error_free(error); /* the work itself will meet it too */
    return !error;
}

void hr_meter_begin_step(hr_meter *meter, const hr_step *step) {
    hr_step_meter *own = &meter->steps[step - meter->plan->steps];
    hr_range_begin(step->label);
    own->start = hr_meter_now(meter);
    own->waited_before = meter->workspace->waited;
    own->is_stamped = meter->is_thorough && hr_step_uses_stream(step) && stamp(meter, &own->before);
}

void hr_meter_end_step(hr_meter *meter, const hr_step *step) {
    hr_step_meter *own = &meter->steps[step - meter->plan->steps];
    own->is_stamped = own->is_stamped && stamp(meter, &own->after);
    hr_range_end();
    if (!meter->statistics->is_on)
        return;
    int64_t end = hr_now(), waited = meter->workspace->waited - own->waited_before;
    add_host_time(meter, step, end - own->start - waited);
    add_span(meter, (int)(step - meter->plan->steps), own->start, end);
}

void hr_meter_read_gpu_times(hr_meter *meter) {
    hr_statistics *statistics = meter->statistics;
    hr_device *device = meter->plan->device;
    pthread_mutex_lock(&statistics->lock);
    const hr_step_meter *first = NULL;
    for (int i = 0; meter->unread_batch && i < meter->plan->step_count; i++) {
        hr_step_meter *own = &meter->steps[i];
        if (!own->is_stamped)
            continue;
        own->is_stamped = false;
        first = first && first->start <= own->start ? first : own;
        int64_t duration = device->methods->elapsed(device, own->before, own->after);
        int64_t start = first->start + device->methods->elapsed(device, first->before, own->before);
        statistics->steps[i].gpu_time += duration;
        statistics->steps[i].gpu_timed_calls++;
        push_span(statistics,
                  (hr_span){meter->unread_batch - 1, start, duration, i, meter->lane, true});
    }
    meter->unread_batch = 0;
    pthread_mutex_unlock(&statistics->lock);
}

void hr_meter_begin_batch(hr_meter *meter) {
    hr_meter_read_gpu_times(meter);
    hr_statistics *statistics = meter->statistics;
    int64_t now = hr_meter_now(meter);
    pthread_mutex_lock(&statistics->lock);
    meter->is_thorough =
        statistics->is_on &&
        (statistics->activity.batches < THOROUGH_FIRST_BATCHES || now >= statistics->next_thorough);
    if (meter->is_thorough)
        statistics->next_thorough = now + THOROUGH_PERIOD;
    pthread_mutex_unlock(&statistics->lock);
}

static hr_output_memory measure_memory(const hr_tensor_list *list, int count) {
    hr_output_memory memory = {0};
    for (int i = 0; i < count; i++) {
        uint64_t bytes = hr_tensor_bytes(&list->samples[i]);
        memory.batch_bytes += bytes;
        memory.largest_sample_bytes =
            bytes > memory.largest_sample_bytes ? bytes : memory.largest_sample_bytes;
    }
    memory.reserved_bytes = list->block ? list->block->capacity : memory.batch_bytes;
    return memory;
}

void hr_meter_end_batch(hr_meter *meter, const hr_tensor_list *lists, int count) {
    hr_statistics *statistics = meter->statistics;
    hr_workspace *workspace = meter->workspace;
    pthread_mutex_lock(&statistics->lock);
    for (int i = 0; i < meter->plan->step_count; i++) {
        const hr_step *step = &meter->plan->steps[i];
        hr_step_totals *totals = &statistics->steps[i];
        totals->calls++;
        totals->host_time += atomic_exchange(&meter->steps[i].host_time, 0);
        for (int k = 0;
             lists && meter->is_thorough && !step->is_absorbed && k < step->node->output_count; k++)
            totals->memory[k] = measure_memory(&lists[step->outputs[k]], count);
    }
    statistics->activity.batches++;
    statistics->activity.launches += workspace->launches;
    statistics->activity.copies += atomic_exchange(&workspace->copies, 0);
    statistics->activity.gpu_waits += workspace->waits;
    statistics->activity.gpu_wait_seconds += (double)workspace->waited * 1e-9;
    workspace->launches = workspace->waits = 0;
    workspace->waited = 0;
    meter->unread_batch = meter->is_thorough ? workspace->batch_number + 1 : 0;
    pthread_mutex_unlock(&statistics->lock);
}
