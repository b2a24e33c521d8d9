#include "recordings.h"

static void *add_data(notes *n, hr_replay_step *step, size_t bytes) {
    step->data_at = hr_align(n->data_bytes, 8);
    step->data_bytes = bytes;
    uint8_t *grown = noise(step->data_at + bytes);
    if (n->data)
        memcpy(grown, n->data, n->data_bytes);
    free(n->data);
    n->data = grown;
    n->data_bytes = step->data_at + bytes;
    return grown + step->data_at;
}

static double draw_between(double low, double high) {
    return low + (high - low) * draw(0, 1000) / 1000;
}

static void set_numbers(hr_replay_step *step, int count, const double *numbers) {
    memcpy(step->numbers, numbers, (size_t)count * sizeof *numbers);
}

#define NUMBERS(step, ...)                                                                         \
    set_numbers(step, HR_COUNT_OF(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__})

static void draw_weights(notes *n, hr_replay_step *step, int count) {
    float *weights = add_data(n, step, (size_t)count * sizeof(float));
    for (int i = 0; i < count; i++)
        weights[i] = (float)draw_between(-1, 4) / (float)count;
}

static void draw_source(notes *n, hr_replay_step *step) {
    step->height = draw(1, 50);
    step->width = draw(1, draw(0, 5) ? 70 : 300);
    step->channels = draw(0, 3) ? 3 : 1;
    if (step->kind == HR_REPLAY_PIXELS) {
        add_data(n, step, (size_t)step->height * (size_t)step->width * (size_t)step->channels);
        return;
    }
    hr_bytes file = make_jpeg((jpeg_recipe){step->height, step->width, step->channels, draw(1, 2),
                                            draw(1, 2), 85, .scans = draw(0, 3) == 0});
    memcpy(add_data(n, step, file.size), file.data, file.size);
    free((void *)file.data);
}

static void draw_geometry(notes *n, hr_replay_step *step, const hr_replay_step *in) {
    step->height = draw(1, step->kind == HR_REPLAY_WINDOW ? in->height : 60);
    step->width = draw(1, step->kind == HR_REPLAY_WINDOW ? in->width : 60);
    if (step->kind == HR_REPLAY_WINDOW) {
        NUMBERS(step, draw(0, in->height - step->height), draw(0, in->width - step->width),
                !draw(0, 2), !draw(0, 2));
    } else if (step->kind == HR_REPLAY_ORIENT) {
        NUMBERS(step, draw(1, 8));
        step->height = step->numbers[0] >= 5 ? in->width : in->height;
        step->width = step->numbers[0] >= 5 ? in->height : in->width;
    } else if (step->kind == HR_REPLAY_PICK) {
        int32_t *indices = add_data(n, step, (size_t)(step->height + step->width) * 4);
        for (int i = 0; i < step->height + step->width; i++)
            indices[i] = draw(-1, ((i < step->height ? in->height : in->width) - 1) / 2);
        NUMBERS(step, 1, 2, 3);
    } else if (step->kind == HR_REPLAY_RESIZE) {
        int arithmetic = draw(0, 2);
        NUMBERS(step, draw(1, arithmetic == 2 ? 3 : 5), arithmetic, draw(0, in->width - 1), 0,
                in->width, in->height);
    } else {
        NUMBERS(step, (int[]){0, 2, 3}[draw(0, 2)], 9, 8, 7);
        for (int i = 0; i < 8; i++)
            step->numbers[4 + i] = draw_between(-0.3, 1) * (i == 2 || i == 5 ? 9
                                                            : i < 6          ? 1
                                                                             : 0.02);
    }
}

static void draw_store(notes *n, hr_replay_step *step) {
    const int size = 1 << draw(0, 3), height = step->height, width = step->width;
    NUMBERS(step, n->output_count, size, 0, width, 1, height * width);
    if (draw(0, 1))
        NUMBERS(step, n->output_count, size, 0, width * step->channels, step->channels, 1);
    n->output_bytes[n->output_count++] = (uint64_t)size * height * width * step->channels;
    if (size > 1 || draw(0, 1))
        add_data(n, step, (size_t)256 * size * step->channels);
}

static void draw_patch(notes *n, hr_replay_step *step, const hr_replay_step *store) {
    set_numbers(step, 6, store->numbers);
    step->height = draw(1, store->height);
    step->numbers[7] = 1;
    add_data(n, step, (size_t)step->width * (size_t)store->numbers[1]);
}

static void draw_pixel_work(notes *n, hr_replay_step *step) {
    const int adjustment = draw(0, 4), formulas = draw(1, 3);
    switch (step->kind) {
    case HR_REPLAY_TABLE:
        NUMBERS(step, draw(0, step->channels - 1), 0, step->channels - 1);
        step->channels = draw(0, 3) ? 3 : 1;
        add_data(n, step, (size_t)256 * step->channels);
        break;
    case HR_REPLAY_ADJUST:
        NUMBERS(step, adjustment, formulas,
                adjustment != 3 ? draw_between(0, 2)
                : formulas == 1 ? draw(-127, 127)
                                : draw_between(-0.5, 0.5));
        break;
    case HR_REPLAY_AUTOCONTRAST:
        NUMBERS(step, draw(0, step->width - 1), draw(0, step->height - 1));
        break;
    case HR_REPLAY_BOX_BLUR:
        NUMBERS(step, draw_between(0, 4), draw_between(0, 40), 3);
        break;
    case HR_REPLAY_FILTER:
        draw_weights(n, step, draw(0, 1) ? 9 : 25);
        break;
    case HR_REPLAY_CONVOLVE:
        NUMBERS(step, 2 * draw(0, 3) + 1, 2 * draw(0, 3) + 1);
        draw_weights(n, step, (int)(step->numbers[0] + step->numbers[1]));
        break;
    case HR_REPLAY_BLEND:
    case HR_REPLAY_UNSHARP:
        NUMBERS(step, step->kind == HR_REPLAY_BLEND ? draw_between(-1, 2) : 150, 3);
        break;
    default:
        break;
    }
}

int add_step(notes *n, hr_replay_kind kind, int input) {
    const bool has_two = kind == HR_REPLAY_BLEND || kind == HR_REPLAY_UNSHARP;
    const int other = has_two ? add_step(n, HR_REPLAY_FILTER, input) : -1;
    assert_true(n->step_count < MOST_STEPS);
    const hr_replay_step *in = &n->steps[hr_max(input, 0)];
    hr_replay_step *step = &n->steps[n->step_count];
    *step = (hr_replay_step){kind, {input, other}, in->height, in->width, in->channels};
    if (kind <= HR_REPLAY_PIXELS)
        draw_source(n, step);
    else if (kind <= HR_REPLAY_PERSPECTIVE)
        draw_geometry(n, step, in);
    else if (kind == HR_REPLAY_STORE)
        draw_store(n, step);
    else if (kind == HR_REPLAY_PATCH)
        draw_patch(n, step, in);
    else
        draw_pixel_work(n, step);
    return n->step_count++;
}

hr_replayer *make_replayer(hr_placement placement, int threads) {
    hr_replayer_options options = {sizeof options, NULL, placement};
    hr_replayer *replayer;
    assert_ok(hr_runtime_create(threads, &options.runtime));
    assert_ok(hr_replayer_create(&options, &replayer));
    hr_runtime_release(options.runtime);
    return replayer;
}

hr_error *replay_notes(hr_replayer *replayer, const notes *n, bool *undecodable, hr_bytes *result) {
    const hr_recording recording = {sizeof recording, n->steps,      n->data,        n->data_bytes,
                                    n->output_bytes,  n->step_count, n->output_count};
    hr_batch *outputs[MOST_STEPS];
    *result = (hr_bytes){0};
    HR_TRY(hr_replayer_run(replayer, &recording, outputs, undecodable));
    for (int i = 0; i < n->output_count; i++)
        result->size += n->output_bytes[i];
    uint8_t *to = malloc(result->size + 1);
    result->data = to;
    for (int i = 0; i < n->output_count; to += n->output_bytes[i++]) {
        assert_ok(hr_batch_read(outputs[i], hr_batch_samples(outputs[i])->data, n->output_bytes[i],
                                to, NULL, true));
        hr_batch_release(outputs[i]);
    }
    return NULL;
}
