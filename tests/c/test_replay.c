/* Replaying gives the same bytes on both devices, merged or not, and refuses a bad recording. */
#include "recordings.h"

static notes draw_notes(void) {
    notes n = {0};
    for (int chains = draw(1, 3); chains--;) {
        int shared = add_step(&n, draw(0, 2) ? HR_REPLAY_DECODE : HR_REPLAY_PIXELS, -1);
        for (int views = draw(1, 2); views--;) {
            int last = shared;
            for (int steps = draw(0, 4); steps--;) {
                int most = draw(0, 1) ? HR_REPLAY_RESIZE : HR_REPLAY_UNSHARP;
                last = add_step(&n, (hr_replay_kind)draw(HR_REPLAY_WINDOW, most), last);
                shared = draw(0, 4) ? shared : last;
            }
            last = add_step(&n, HR_REPLAY_STORE, last);
            if (!draw(0, 3))
                add_step(&n, HR_REPLAY_PATCH, last);
        }
    }
    return n;
}

static void assert_same_outputs(hr_replayer *replayer, const notes *n, hr_bytes expected) {
    bool undecodable[MOST_STEPS];
    hr_bytes actual;
    assert_ok(replay_notes(replayer, n, undecodable, &actual));
    assert_memory_equal(actual.data, expected.data, expected.size);
    free((void *)actual.data);
}

static void devices_agree(void **state) {
    hr_replayer *cpu = make_replayer(HR_CPU, 2), *gpu = make_replayer(HR_GPU, 2);
    for (int i = 0; i < 300; i++) {
        notes n = draw_notes();
        hr_bytes expected;
        assert_ok(replay_notes(cpu, &n, (bool[MOST_STEPS]){0}, &expected));
        assert_same_outputs(gpu, &n, expected);
        free((void *)expected.data);
        free(n.data);
    }
    hr_replayer_destroy(cpu);
    hr_replayer_destroy(gpu);
}

/* A step whose result is also stored can be neither merged nor narrowed. */
static void merging_changes_nothing(void **state) {
    static const hr_replay_kind kinds[] = {HR_REPLAY_WINDOW, HR_REPLAY_WINDOW, HR_REPLAY_ORIENT,
                                           HR_REPLAY_PICK,   HR_REPLAY_RESIZE, HR_REPLAY_ADJUST,
                                           HR_REPLAY_ADJUST};
    hr_replayer *cpu = make_replayer(HR_CPU, 1);
    for (int i = 0; i < 400; i++) {
        notes n = {0};
        int last = add_step(&n, HR_REPLAY_DECODE, -1);
        for (int steps = draw(1, 5); steps--;) {
            last = add_step(&n, kinds[draw(0, HR_COUNT_OF(kinds) - 1)], last);
            if (n.steps[last].kind == HR_REPLAY_RESIZE) /* a float's rounding follows its origin */
                n.steps[last].numbers[1] = draw(0, 1);
        }
        add_step(&n, HR_REPLAY_STORE, last);
        hr_bytes merged;
        assert_ok(replay_notes(cpu, &n, (bool[MOST_STEPS]){0}, &merged));
        for (int step = 0; step < last; step++)
            add_step(&n, HR_REPLAY_STORE, step);
        assert_same_outputs(cpu, &n, merged);
        free((void *)merged.data);
        free(n.data);
    }
    hr_replayer_destroy(cpu);
}

static void spoil(hr_replay_step *step) {
    static const double numbers[] = {-1, 0, 0.5, 7, 300, 1e9, -1e300, INFINITY, NAN};
    static const int32_t integers[] = {-2, -1, 0, 1, 2, 3, 19, 77, INT32_MAX};
    int32_t *fields[] = {&step->kind,   &step->inputs[0], &step->inputs[1],
                         &step->height, &step->width,     &step->channels};
    const int choice = draw(0, 8);
    if (draw(0, 1))
        step->numbers[draw(0, HR_REPLAY_NUMBERS - 1)] = numbers[choice];
    else if (draw(0, 3))
        *fields[draw(0, 5)] = integers[choice];
    else
        *(draw(0, 1) ? &step->data_at : &step->data_bytes) = (uint64_t)integers[choice] * 4;
}

static void a_bad_recording_is_an_error(void **state) {
    hr_replayer *replayers[] = {make_replayer(HR_CPU, 2), make_replayer(HR_GPU, 2)};
    int refusals = 0;
    for (int i = 0; i < 1200; i++) {
        notes n = draw_notes();
        spoil(&n.steps[draw(0, n.step_count - 1)]);
        hr_bytes outputs;
        hr_error *error = replay_notes(replayers[i % 2], &n, (bool[MOST_STEPS]){0}, &outputs);
        refusals += error != NULL;
        if (error && hr_error_kind_of(error) == HR_ERROR_DATA)
            assert_fails(error, HR_ERROR_DATA, "cannot be decoded");
        else if (error)
            assert_fails(error, HR_ERROR_ARGUMENT, "recorded step");
        free((void *)outputs.data);
        free(n.data);
    }
    assert_in_range(refusals, 400, 1000);
    hr_replayer_destroy(replayers[0]);
    hr_replayer_destroy(replayers[1]);
}

static void each_bad_file_is_named(void **state) {
    for (hr_placement placement = HR_CPU; placement <= HR_GPU; placement++) {
        notes n = {0};
        for (int i = 0; i < 3; i++)
            add_step(&n, HR_REPLAY_STORE,
                     add_step(&n, HR_REPLAY_ORIENT, add_step(&n, HR_REPLAY_DECODE, -1)));
        hr_image_info info = {sizeof info};
        assert_true(hr_screen_image(n.data, n.steps[0].data_bytes, &info) && info.is_verified);
        assert_int_equal(info.width, n.steps[0].width);
        n.steps[0].data_bytes -= 3;
        n.steps[6].data_bytes = 20;
        assert_false(hr_screen_image(n.data, n.steps[0].data_bytes, &info));
        hr_replayer *replayer = make_replayer(placement, 2);
        bool undecodable[MOST_STEPS];
        assert_fails(replay_notes(replayer, &n, undecodable, &(hr_bytes){0}), HR_ERROR_DATA,
                     "2 of");
        assert_memory_equal(undecodable, ((bool[9]){[0] = true, [6] = true}), 9);
        hr_replayer_destroy(replayer);
        free(n.data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_agree),
        cmocka_unit_test(merging_changes_nothing),
        cmocka_unit_test(a_bad_recording_is_an_error),
        cmocka_unit_test(each_bad_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
