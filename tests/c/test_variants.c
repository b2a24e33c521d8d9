/* Checks every entry of every table in hr_cpu_tables, for each instruction set of this processor,
 * against portable C. With --time, it also prints each variant's mean time for a call. */
#include "variants/trial.h"

#include "codecs/jpeg/cpu.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FUNCTION_TRIALS = 200, PASS_TRIALS = 4, TIMED_REPEATS = 20 };

static bool prints_times;
static unsigned all_flags;

void *trial_buffer(trial *t, size_t bytes) {
    assert_in_range(t->buffer_count, 0, HR_COUNT_OF(t->buffers) - 1);
    trial_memory *memory = &t->buffers[t->buffer_count++];
    *memory = (trial_memory){noise(bytes)};
    if (t->fence == NO_FENCE)
        return memory->allocated;
    const size_t page = (size_t)getpagesize(), room = hr_align(bytes, page);
    memory->mapped_bytes = room + 2 * page;
    memory->mapped =
        mmap(NULL, memory->mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory->mapped, MAP_FAILED);
    char *start = memory->mapped + page;
    assert_int_equal(mprotect(start, room, PROT_READ | PROT_WRITE), 0);
    return memcpy(t->fence == FENCE_BEFORE ? start : start + room - bytes, memory->allocated,
                  bytes);
}

static void free_buffers(trial *t) {
    while (t->buffer_count) {
        const trial_memory *memory = &t->buffers[--t->buffer_count];
        free(memory->allocated);
        if (memory->mapped)
            munmap(memory->mapped, memory->mapped_bytes);
    }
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

static result run_variant(subject s, unsigned flags, trial_fence fence) {
    result r = {0};
    trial t = {.record = open_memstream(&r.record, &r.bytes),
               .fence = fence,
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
        free_buffers(&t);
    }
    assert_int_equal(fclose(t.record), 0);
    assert_int_not_equal(r.bytes, 0);
    r.microseconds = (double)t.nanoseconds / 1e3 / trials / t.repeats;
    return r;
}

/* Returns the variant's time for one call. */
static double compare_variant(subject s, unsigned flags, trial_fence fence,
                              const result *portable) {
    result r = run_variant(s, flags, fence);
    if (r.bytes != portable->bytes || memcmp(r.record, portable->record, r.bytes) != 0)
        fail_msg("%s: %s differs from portable C", name_of(s), hr_cpu_flags_name(flags));
    free(r.record);
    return r.microseconds;
}

static bool changes_table(const hr_cpu_table *table, unsigned old_flags, unsigned new_flags) {
    hr_cpu_set_flags(old_flags);
    void *old = memcpy(noise(table->bytes), table->entries, table->bytes);
    hr_cpu_set_flags(new_flags);
    bool is_changed = memcmp(table->entries, old, table->bytes) != 0;
    free(old);
    return is_changed;
}

/* Each instruction set is tried together with the earlier ones, on which it may rely. */
static void compare_variants(subject s) {
    result portable = run_variant(s, 0, NO_FENCE);
    if (prints_times)
        printf("%-34s scalar %9.3f us", name_of(s), portable.microseconds);
    for (unsigned flag = 1; flag && flag <= all_flags; flag *= 2) {
        const unsigned flags = all_flags & (2 * flag - 1);
        if (!(all_flags & flag) || !changes_table(s.table, flags - flag, flags))
            continue;
        double microseconds = compare_variant(s, flags, NO_FENCE, &portable);
        if (s.check) {
            compare_variant(s, flags, FENCE_BEFORE, &portable);
            compare_variant(s, flags, FENCE_AFTER, &portable);
        }
        if (prints_times)
            printf("   %s %9.3f us (%4.1fx)", hr_cpu_flags_name(flags), microseconds,
                   portable.microseconds / microseconds);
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

/* Otherwise the test above could pass without comparing anything. */
static void flags_change_every_table(void **state) {
#ifdef __aarch64__
    const char *name = "neon";
    if (!(getauxval(AT_HWCAP) & HWCAP_CRC32))
        skip();
#else
    const char *name = "avx2";
    if (!(all_flags & HR_CPU_AVX2))
        skip();
#endif
    for (const hr_cpu_table *table = hr_cpu_tables(); table; table = table->next)
        if (!changes_table(table, 0, all_flags))
            fail_msg("%s has only portable C on this processor", table->name);
    assert_string_equal(hr_simd(), name);
    assert_true(hr_jpeg_baseline_is_available());
    hr_cpu_set_flags(0);
    assert_string_equal(hr_simd(), "scalar");
    assert_false(hr_jpeg_baseline_is_available());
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
