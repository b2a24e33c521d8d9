#include "ops/common/sharding.h"

#include <inttypes.h>

const hr_parameter hr_random_shuffle =
    HR_PARAMETER(BOOL, "random_shuffle", "Reads the shard in a new random order each epoch.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_shuffle_after_epoch =
    HR_PARAMETER(BOOL, "shuffle_after_epoch",
                 "Shuffles, and also deals the samples to the shards afresh each epoch.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_num_shards =
    HR_PARAMETER(INT, "num_shards", "How many readers share the data set.", .min = 1,
                 .max = INT32_MAX, .initial = HR_NUMBERS(1));
const hr_parameter hr_shard_id = HR_PARAMETER(INT, "shard_id", "The shard to read first.", .min = 0,
                                              .max = INT32_MAX, .initial = HR_NUMBERS(0));
const hr_parameter hr_stick_to_shard = HR_PARAMETER(
    BOOL, "stick_to_shard", "Reads the same shard every epoch, instead of moving on to the next.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_pad_last_batch = HR_PARAMETER(
    BOOL, "pad_last_batch",
    "Repeats an epoch's last sample until all shards have the same number of whole batches.",
    .initial = HR_NUMBERS(0));

hr_error *hr_make_sampler(const hr_call *call, hr_setup setup, int64_t samples,
                          hr_sampler *sampler) {
    bool reshards = hr_flag(call, &hr_shuffle_after_epoch);
    *sampler = (hr_sampler){
        .samples = samples,
        .shard_count = hr_integer(call, &hr_num_shards),
        .shard = hr_integer(call, &hr_shard_id),
        .batch_size = setup.batch_size,
        .sticks_to_shard = reshards || hr_flag(call, &hr_stick_to_shard),
        .pads_last_batch = hr_flag(call, &hr_pad_last_batch),
        .shuffles = reshards || hr_flag(call, &hr_random_shuffle),
        .reshards = reshards,
        .seed = call->random.key,
    };
    if (sampler->shard >= sampler->shard_count)
        return hr_fail(HR_ERROR_ARGUMENT, "`shard_id` is %d, but there are only %d shard(s)",
                       sampler->shard, sampler->shard_count);
    if (samples < sampler->shard_count)
        return hr_fail(HR_ERROR_ARGUMENT, "%" PRId64 " sample(s) cannot fill %d shards", samples,
                       sampler->shard_count);
    return NULL;
}

void hr_describe_sampler(const hr_sampler *sampler, hr_reader_info *info) {
    info->samples = sampler->samples;
    info->shard_count = sampler->shard_count;
    info->shard = sampler->shard;
    info->pads_last_batch = sampler->pads_last_batch;
    info->sticks_to_shard = sampler->sticks_to_shard;
}
