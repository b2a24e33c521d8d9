/* Checks every entry of every table in hr_cpu_tables, for each instruction set of this processor,
 * against portable C. With --time, it also prints each variant's mean time for a call. */
#include "variants/trial.h"

enum { FUNCTION_TRIALS = 200, PASS_TRIALS = 4, TIMED_REPEATS = 20 };

static bool prints_times;
static unsigned all_flags;

void *trial_buffer(trial *t, size_t bytes) {
    assert_in_range(t->buffer_count, 0, HR_COUNT_OF(t->buffers) - 1);
    return t->buffers[t->buffer_count++] = noise(bytes);
}

void trial_record(trial *t, const void *data, size_t bytes) {
    assert_int_equal(fwrite(data, 1, bytes, t->record), bytes);
}

/* One entry of a table. */
typedef struct subject {
    const hr_cpu_table *table;
    const entry_check *check; /* NULL for a wide pass */
} subject;

static const entry_check *find_check(const void *entry) {
    const entry_check *const lists[] = {checksum_checks, row_checks, strip_checks, jpeg_checks};
    for (size_t i = 0; i < HR_COUNT_OF(lists); i++)
        for (const entry_check *check = lists[i]; check->name; check++)
            if (check->entry == entry)
                return check;
    return NULL;
}

static const char *name_of(subject s) {
    return s.check ? s.check->name : s.table->name;
}

/* What one variant did in all its trials. */
typedef struct result {
    char *record;
    size_t bytes;
    double microseconds; /* for one call */
} result;

static result run_variant(subject s, unsigned flags) {
    result r = {0};
    trial t = {.record = open_memstream(&r.record, &r.bytes),
               .repeats = prints_times ? TIMED_REPEATS : 1};
    int trials = s.check ? FUNCTION_TRIALS : PASS_TRIALS;
    assert_non_null(t.record);
    hr_cpu_set_flags(flags);
    restart_draws(0);
    for (int i = 0; i < trials; i++) {
        if (s.check)
            s.check->run(&t);
        else
            run_pass_check(&t, s.table);
        while (t.buffer_count)
            free(t.buffers[--t.buffer_count]);
    }
    assert_int_equal(fclose(t.record), 0);
    assert_int_not_equal(r.bytes, 0);
    r.microseconds = (double)t.nanoseconds / 1e3 / trials / t.repeats;
    return r;
}

/* Each instruction set is tried together with the earlier ones, on which it may rely. */
static void compare_variants(subject s) {
    result portable = run_variant(s, 0);
    if (prints_times)
        printf("%-34s scalar %9.3f us", name_of(s), portable.microseconds);
    for (unsigned flag = 1; flag && flag <= all_flags; flag *= 2) {
        if (!(all_flags & flag))
            continue;
        result r = run_variant(s, all_flags & (2 * flag - 1));
        if (r.bytes != portable.bytes || memcmp(r.record, portable.record, r.bytes) != 0)
            fail_msg("%s: %s differs from portable C", name_of(s), hr_cpu_flags_name(flag));
        if (prints_times)
            printf("   %s %9.3f us (%4.1fx)", hr_cpu_flags_name(flag), r.microseconds,
                   portable.microseconds / r.microseconds);
        free(r.record);
    }
    if (prints_times)
        putchar('\n');
    free(portable.record);
}

static void every_entry_matches_portable_c(void **state) {
    assert_non_null(hr_cpu_tables());
    for (const hr_cpu_table *table = hr_cpu_tables(); table; table = table->next) {
        for (size_t at = 0; at < table->bytes; at += sizeof(void (*)(void))) {
            subject s = {table, find_check((const char *)table->entries + at)};
            if (!s.check && !has_pass_check(table))
                fail_msg("entry %zu of %s has no check", at / sizeof(void (*)(void)), table->name);
            compare_variants(s);
        }
    }
}

/* Otherwise the comparisons above could pass by comparing portable C with itself. */
static void flags_change_every_table(void **state) {
    if (!(all_flags & HR_CPU_AVX2))
        skip();
    for (const hr_cpu_table *table = hr_cpu_tables(); table; table = table->next) {
        hr_cpu_set_flags(0);
        assert_string_equal(hr_simd(), "scalar");
        void *portable = memcpy(noise(table->bytes), table->entries, table->bytes);
        hr_cpu_set_flags(HR_CPU_AVX2);
        assert_string_equal(hr_simd(), "avx2");
        assert_memory_not_equal(table->entries, portable, table->bytes);
        free(portable);
    }
}

int main(int count, char **words) {
    prints_times = count == 2 && strcmp(words[1], "--time") == 0;
    if (count > 1 && !prints_times) {
        fprintf(stderr, "usage: %s [--time]\n", words[0]);
        return 2;
    }
    setenv("HEADRACE_EMULATE_GPU", "1", true);
    hr_cpu_set_flags(~0U);
    all_flags = hr_cpu_flags();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_entry_matches_portable_c),
        cmocka_unit_test(flags_change_every_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
