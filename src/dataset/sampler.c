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

static hr_random dealing_of(const hr_sampler *sampler, hr_epoch_place at) {
    return (hr_random){0x5348415244530000 ^ sampler->shared_seed,
                       sampler->reshards ? (uint64_t)at.epoch : 0};
}

/* The sorted samples go round the shards like cards, so each shard is sorted too, and all have the
 * same spread of lengths. With shuffling, each round starts at a random shard. Only the larger
 * shards are in the last round. */
static int64_t deal_by_length(const hr_sampler *sampler, hr_epoch_place at, int64_t round) {
    const int shards = sampler->shard_count;
    int64_t turn = at.shard;
    if (round == sampler->samples / shards)
        turn = shard_begin(sampler, at.shard) - round * at.shard;
    else if (sampler->shuffles)
        turn = (turn + hr_random_below(dealing_of(sampler, at), (uint64_t)round, shards)) % shards;
    return sampler->by_length[round * shards + turn];
}

/* The place in a sorted shard of the sample at this point of a shuffled epoch. Whole batches are
 * runs of the shard, in a random order. An epoch may also start and end inside a batch, and those
 * samples together are one more run, at a random place. No draw depends on the shard, so ranks with
 * one seed take batches of like length at the same time. */
static int64_t shuffle_by_length(const hr_sampler *sampler, hr_epoch_place at) {
    const int64_t size = sampler->batch_size, bucket_size = sampler->bucket_size;
    const int64_t head = (size - at.begin % size) % size;
    const int64_t batches = at.size > head ? (at.size - head) / size : 0;
    const hr_random order = {sampler->seed, (uint64_t)at.epoch};
    const int64_t gap = (int64_t)(hr_random_bits(order, UINT64_MAX - 1) % (uint64_t)(batches + 1));
    int64_t place = gap * size + (at.offset < head ? at.offset : at.offset - batches * size);
    if (at.offset >= head && at.offset < head + batches * size) {
        const int64_t batch = hr_permute((at.offset - head) / size, batches, order);
        place = batch * size + (at.offset - head) % size +
                (batch >= gap ? at.size - batches * size : 0);
    }
    const int64_t first = place - place % bucket_size;
    const int64_t count = at.size - first < bucket_size ? at.size - first : bucket_size;
    const hr_random mixing = {hr_random_bits(order, UINT64_MAX), (uint64_t)first};
    return first + hr_permute(place - first, count, mixing);
}

/* With shuffling, a shard is a range of a fixed random order of the data set. */
static int64_t deal(const hr_sampler *sampler, hr_epoch_place at, int64_t offset) {
    if (sampler->by_length)
        return deal_by_length(sampler, at, offset);
    int64_t index = shard_begin(sampler, at.shard) + offset;
    if (!sampler->shuffles || sampler->shard_count == 1)
        return index;
    return hr_permute(index, sampler->samples, dealing_of(sampler, at));
}

int64_t hr_sampler_index(const hr_sampler *sampler, int64_t position) {
    hr_epoch_place at = hr_sampler_place(sampler, position);
    if (!sampler->shuffles)
        return deal(sampler, at, at.offset);
    if (sampler->by_length)
        return deal(sampler, at, shuffle_by_length(sampler, at));
    uint64_t turn = (uint64_t)at.epoch * (uint64_t)sampler->shard_count + (uint64_t)at.shard;
    hr_random order = {sampler->seed, turn};
    return deal(sampler, at, hr_permute(at.offset, at.size, order));
}

int64_t hr_sampler_replacement(const hr_sampler *sampler, int64_t position, uint64_t random) {
    hr_epoch_place at = hr_sampler_place(sampler, position);
    return deal(sampler, at, (int64_t)(random % (uint64_t)at.size));
}
