#include "support.h"

#include "device/backends.h"
#include "tensor/pool.h"

#include <unistd.h>

/* The emulated device, with counters, and barriers that pass only when told to. */
static struct {
    atomic_int live_blocks, stream_waits, barriers;
    atomic_bool is_busy, fails;
    hr_device_methods methods;
    hr_device device;
} spy;

static hr_error *allocate(hr_device *device, hr_memory_kind kind, size_t bytes, void **data) {
    spy.live_blocks++;
    return hr_emulated_device.methods->allocate(device, kind, bytes, data);
}

static void free_memory(hr_device *device, hr_memory_kind kind, void *data) {
    spy.live_blocks--;
    hr_emulated_device.methods->free(device, kind, data);
}

static hr_error *barrier(hr_device *device) {
    spy.barriers++;
    while (spy.is_busy)
        usleep(100);
    return spy.fails ? hr_fail(HR_ERROR_DEVICE, "no barrier") : NULL;
}

static hr_error *make_stream_wait(hr_device *device, hr_stream stream, hr_event event) {
    spy.stream_waits++;
    return NULL;
}

static hr_pool *spied_pool(void) {
    memset(&spy, 0, sizeof spy);
    spy.methods = *hr_emulated_device.methods;
    spy.methods.allocate = allocate;
    spy.methods.free = free_memory;
    spy.methods.barrier = barrier;
    spy.methods.make_stream_wait = make_stream_wait;
    spy.device.methods = &spy.methods;
    hr_pool *pool;
    assert_ok(hr_pool_create(&spy.device, &pool));
    return pool;
}

static hr_block *take(hr_pool *pool, hr_memory_kind kind, size_t bytes) {
    hr_block *block;
    assert_ok(hr_pool_take(pool, kind, bytes, NULL, &block));
    return block;
}

static void a_huge_block_goes_and_the_working_one_stays(void **state) {
    hr_pool *pool = spied_pool();
    hr_block_release(take(pool, HR_MEMORY_GPU, 50 << 20));
    hr_block_release(take(pool, HR_MEMORY_GPU, 1 << 20));
    for (int i = 0; i < 1000; i++) {
        hr_block_release(take(pool, HR_MEMORY_GPU, (size_t)draw(700 << 10, 1 << 20)));
        hr_pool_tick(pool);
        assert_true(spy.live_blocks <= 2);
    }
    assert_int_equal(spy.live_blocks, 1);
    hr_pool_close(pool);
    assert_int_equal(spy.live_blocks, 0);
}

static void a_block_outlives_its_pool(void **state) {
    hr_pool *pool = spied_pool();
    hr_block *block = take(pool, HR_MEMORY_PINNED, 100);
    hr_pool_close(pool);
    assert_int_equal(spy.live_blocks, 1);
    hr_block_release(block);
    assert_int_equal(spy.live_blocks, 0);
}

static hr_block *take_and_export(hr_pool *pool, hr_memory_kind kind, size_t bytes) {
    hr_block *block = take(pool, kind, bytes);
    block->is_exported = true;
    hr_block_release(block);
    return block;
}

/* Keeps the other blocks that it is given meanwhile, so that the pool has nothing else to give. */
static bool comes_back(hr_pool *pool, hr_block *block, hr_memory_kind kind, int tries) {
    hr_block *taken = take(pool, kind, 100);
    bool found = taken == block;
    if (!found && tries > 1) {
        usleep(2000);
        found = comes_back(pool, block, kind, tries - 1);
    }
    hr_block_release(taken);
    return found;
}

static void exported_memory_is_reused_only_after_a_barrier(void **state) {
    for (hr_memory_kind kind = HR_MEMORY_PINNED; kind <= HR_MEMORY_GPU; kind++) {
        hr_pool *pool = spied_pool();
        spy.is_busy = true;
        hr_block *block = take_and_export(pool, kind, 100);
        assert_false(comes_back(pool, block, kind, 10));
        spy.is_busy = false;
        assert_true(comes_back(pool, block, kind, 2000));
        hr_pool_close(pool);
        assert_int_equal(spy.live_blocks, 0);
    }
}

static void a_barrier_clears_only_what_was_released_before_it(void **state) {
    hr_pool *pool = spied_pool();
    hr_block *late = take(pool, HR_MEMORY_GPU, 100);
    spy.is_busy = true;
    hr_block *early = take_and_export(pool, HR_MEMORY_GPU, 100);
    while (!spy.barriers)
        usleep(100);
    late->is_exported = true;
    hr_block_release(late);
    spy.is_busy = false;
    assert_true(comes_back(pool, early, HR_MEMORY_GPU, 2000));
    assert_false(comes_back(pool, late, HR_MEMORY_GPU, 10));
    hr_pool_close(pool);
    assert_int_equal(spy.live_blocks, 0);
}

static void a_failed_barrier_clears_nothing(void **state) {
    hr_pool *pool = spied_pool();
    spy.fails = true;
    assert_false(comes_back(pool, take_and_export(pool, HR_MEMORY_GPU, 100), HR_MEMORY_GPU, 10));
    hr_pool_close(pool);
    assert_int_equal(spy.live_blocks, 0);
}

static void a_block_that_outlives_its_pool_has_a_barrier_too(void **state) {
    hr_pool *pool = spied_pool();
    hr_block *block = take(pool, HR_MEMORY_GPU, 100);
    hr_pool_close(pool);
    assert_int_equal(spy.barriers, 0);
    block->is_exported = true;
    hr_block_release(block);
    assert_int_equal(spy.barriers, 1);
    assert_int_equal(spy.live_blocks, 0);
}

static void the_next_stream_waits_for_a_copy_under_way(void **state) {
    hr_pool *pool = spied_pool();
    hr_block *block = take(pool, HR_MEMORY_GPU, 100);
    block->may_be_unready = true;
    hr_block_release(block);
    assert_ptr_equal(take(pool, HR_MEMORY_GPU, 100), block);
    assert_int_equal(spy.stream_waits, 1);
    hr_block_release(block);
    hr_pool_close(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_huge_block_goes_and_the_working_one_stays),
        cmocka_unit_test(a_block_outlives_its_pool),
        cmocka_unit_test(exported_memory_is_reused_only_after_a_barrier),
        cmocka_unit_test(a_barrier_clears_only_what_was_released_before_it),
        cmocka_unit_test(a_failed_barrier_clears_nothing),
        cmocka_unit_test(a_block_that_outlives_its_pool_has_a_barrier_too),
        cmocka_unit_test(the_next_stream_waits_for_a_copy_under_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
