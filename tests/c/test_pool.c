#include "support.h"

#include "device/backends.h"
#include "tensor/pool.h"

/* The emulated device, with counters, and events that pass only when told to. */
static struct {
    int live_blocks, stream_waits;
    bool consumer_is_done;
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

static bool has_passed(hr_device *device, hr_event event) {
    return spy.consumer_is_done;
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
    spy.methods.has_passed = has_passed;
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

static void memory_is_not_reused_under_a_consumer(void **state) {
    hr_pool *pool = spied_pool();
    hr_block *gpu = take(pool, HR_MEMORY_GPU, 100), *pinned = take(pool, HR_MEMORY_PINNED, 100);
    hr_block_add_user(gpu, &spy);
    hr_block_add_user(pinned, &spy);
    hr_block_release(gpu);
    hr_block_release(pinned);

    assert_ptr_equal(take(pool, HR_MEMORY_GPU, 100), gpu);
    assert_int_equal(spy.stream_waits, 1);
    hr_block *other = take(pool, HR_MEMORY_PINNED, 100);
    assert_ptr_not_equal(other, pinned);
    spy.consumer_is_done = true;
    assert_ptr_equal(take(pool, HR_MEMORY_PINNED, 100), pinned);

    hr_block_release(gpu);
    hr_block_release(pinned);
    hr_block_release(other);
    hr_pool_close(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_huge_block_goes_and_the_working_one_stays),
        cmocka_unit_test(a_block_outlives_its_pool),
        cmocka_unit_test(memory_is_not_reused_under_a_consumer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
