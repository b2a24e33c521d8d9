#include "dataset/sampler.h"

#include "base/random.h"

enum { ROUNDS = 8 };

typedef struct place {
    int64_t epoch, offset;
    int shard;
} place;

/* A Feistel network permutes a range whose size is a power of four. A result of `count` or more
 * goes through the network again. */
static int64_t permute(int64_t index, int64_t count, hr_random random) {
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

static int64_t shard_size(const hr_sampler *sampler, int shard) {
    return shard_begin(sampler, shard + 1) - shard_begin(sampler, shard);
}

static place locate_padded(const hr_sampler *sampler, int64_t position) {
    int64_t largest = (sampler->samples + sampler->shard_count - 1) / sampler->shard_count;
    int64_t length =
        (largest + sampler->batch_size - 1) / sampler->batch_size * sampler->batch_size;
    place at = {position / length, position % length, sampler->shard};
    if (!sampler->sticks_to_shard)
        at.shard = (int)((sampler->shard + at.epoch) % sampler->shard_count);
    if (at.offset >= shard_size(sampler, at.shard))
        at.offset = shard_size(sampler, at.shard) - 1;
    return at;
}

static place locate(const hr_sampler *sampler, int64_t position) {
    if (sampler->pads_last_batch)
        return locate_padded(sampler, position);
    if (sampler->sticks_to_shard) {
        int64_t size = shard_size(sampler, sampler->shard);
        return (place){position / size, position % size, sampler->shard};
    }
    /* Each epoch moves on to the next shard, so the reader cycles through the whole data set. */
    int64_t travelled = shard_begin(sampler, sampler->shard) + position;
    int64_t lap = travelled / sampler->samples, index = travelled % sampler->samples;
    int shard = (int)((((__int128)index + 1) * sampler->shard_count - 1) / sampler->samples);
    return (place){lap * sampler->shard_count + shard - sampler->shard,
                   index - shard_begin(sampler, shard), shard};
}

/* With shuffling, a shard is a range of a fixed random order of the data set. */
static int64_t deal(const hr_sampler *sampler, place at, int64_t offset) {
    int64_t index = shard_begin(sampler, at.shard) + offset;
    if (!sampler->shuffles || sampler->shard_count == 1)
        return index;
    /* A fixed key, since ranks with different seeds must agree on the shards. */
    hr_random dealing = {0x5348415244530000, sampler->reshards ? (uint64_t)at.epoch : 0};
    return permute(index, sampler->samples, dealing);
}

int64_t hr_sampler_index(const hr_sampler *sampler, int64_t position) {
    place at = locate(sampler, position);
    if (!sampler->shuffles)
        return deal(sampler, at, at.offset);
    uint64_t turn = (uint64_t)at.epoch * (uint64_t)sampler->shard_count + (uint64_t)at.shard;
    hr_random order = {sampler->seed, turn};
    return deal(sampler, at, permute(at.offset, shard_size(sampler, at.shard), order));
}

int64_t hr_sampler_replacement(const hr_sampler *sampler, int64_t position, uint64_t random) {
    place at = locate(sampler, position);
    return deal(sampler, at, (int64_t)(random % (uint64_t)shard_size(sampler, at.shard)));
}
