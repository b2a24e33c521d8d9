#include "dataset/sampler.h"

enum { ROUNDS = 8 };

/* A Feistel network permutes a range whose size is a power of four. A result of `count` or more
 * goes through the network again. */
int64_t hr_permute(int64_t index, int64_t count, hr_random random) {
    int half_bits = 3;
    while (count > (int64_t)1 << (2 * half_bits))
        half_bits++;
    uint64_t mask = ((uint64_t)1 << half_bits) - 1, value = (uint64_t)index;
    do {
        uint64_t left = value >> half_bits, right = value & mask;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            uint64_t mixed = (left + hr_random_bits(random, right * ROUNDS + round)) & mask;
            left = right;
            right = mixed;
        }
        value = left << half_bits | right;
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

static int64_t shard_begin(const hr_sampler *sampler, int shard) {
    return (int64_t)((__int128)sampler->samples * shard / sampler->shard_count);
}

int64_t hr_shard_size(const hr_sampler *sampler, int shard) {
    return shard_begin(sampler, shard + 1) - shard_begin(sampler, shard);
}

static hr_epoch_place locate_padded(const hr_sampler *sampler, int64_t position) {
    int64_t largest = (sampler->samples + sampler->shard_count - 1) / sampler->shard_count;
    int64_t length =
        (largest + sampler->batch_size - 1) / sampler->batch_size * sampler->batch_size;
    hr_epoch_place at = {position / length, position % length, sampler->shard};
    if (!sampler->sticks_to_shard)
        at.shard = (int)((sampler->shard + at.epoch) % sampler->shard_count);
    at.begin = position - at.offset;
    at.size = hr_shard_size(sampler, at.shard);
    at.end = at.begin + length;
    at.offset = at.offset < at.size ? at.offset : at.size - 1;
    return at;
}

static hr_epoch_place locate_unpadded(const hr_sampler *sampler, int64_t position) {
    if (sampler->sticks_to_shard) {
        int64_t size = hr_shard_size(sampler, sampler->shard);
        return (hr_epoch_place){position / size, position % size, sampler->shard};
    }
    /* Each epoch moves on to the next shard, so the reader cycles through the whole data set. */
    int64_t travelled = shard_begin(sampler, sampler->shard) + position;
    int64_t lap = travelled / sampler->samples, index = travelled % sampler->samples;
    int shard = (int)((((__int128)index + 1) * sampler->shard_count - 1) / sampler->samples);
    return (hr_epoch_place){lap * sampler->shard_count + shard - sampler->shard,
                            index - shard_begin(sampler, shard), shard};
}

hr_epoch_place hr_sampler_place(const hr_sampler *sampler, int64_t position) {
    if (sampler->pads_last_batch)
        return locate_padded(sampler, position);
    hr_epoch_place at = locate_unpadded(sampler, position);
    at.begin = position - at.offset;
    at.size = hr_shard_size(sampler, at.shard);
    at.end = at.begin + at.size;
    return at;
}

/* With shuffling, a shard is a range of a fixed random order of the data set. */
static int64_t deal(const hr_sampler *sampler, hr_epoch_place at, int64_t offset) {
    int64_t index = shard_begin(sampler, at.shard) + offset;
    if (!sampler->shuffles || sampler->shard_count == 1)
        return index;
    hr_random dealing = {0x5348415244530000 ^ sampler->shared_seed,
                         sampler->reshards ? (uint64_t)at.epoch : 0};
    return hr_permute(index, sampler->samples, dealing);
}

int64_t hr_sampler_index(const hr_sampler *sampler, int64_t position) {
    hr_epoch_place at = hr_sampler_place(sampler, position);
    if (!sampler->shuffles)
        return deal(sampler, at, at.offset);
    uint64_t turn = (uint64_t)at.epoch * (uint64_t)sampler->shard_count + (uint64_t)at.shard;
    hr_random order = {sampler->seed, turn};
    return deal(sampler, at, hr_permute(at.offset, at.size, order));
}

int64_t hr_sampler_replacement(const hr_sampler *sampler, int64_t position, uint64_t random) {
    hr_epoch_place at = hr_sampler_place(sampler, position);
    return deal(sampler, at, (int64_t)(random % (uint64_t)at.size));
}
