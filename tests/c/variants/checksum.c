#include "variants/trial.h"

#include "base/checksum.h"

static void check_update_crc32c(trial *t) {
    size_t size = (size_t)draw(1, draw(0, 1) ? 20 : 4000), skipped = (size_t)draw(0, 7);
    hr_bytes bytes = {(const uint8_t *)trial_buffer(t, skipped + size) + skipped, size};
    uint32_t before = (uint32_t)draw(0, 1 << 30) * 3, after = 0;
    TIMED(t, after = hr_checksum_dispatch.update_crc32c(before, bytes));
    trial_record(t, &after, sizeof after);
}

const entry_check checksum_checks[] = {CHECK(hr_checksum_dispatch, update_crc32c), {0}};
