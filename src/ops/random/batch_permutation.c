#include "op/operator.h"

static const hr_parameter allow_repetitions = HR_PARAMETER(
    BOOL, "allow_repetitions", "Draws each index on its own.", .initial = HR_NUMBERS(0));
static const hr_parameter no_fixed_points =
    HR_PARAMETER(BOOL, "no_fixed_points", "No sample gets its own index, unless it is alone.",
                 .initial = HR_NUMBERS(0));

/* Returns false if `moves_all` is set and an index stays in its own place. */
static bool shuffle(hr_random random, uint64_t first_draw, int32_t *order, int count,
                    bool moves_all) {
    for (int i = 0; i < count; i++)
        order[i] = i;
    for (int i = count; i-- > 0;) {
        int other = hr_random_below(random, first_draw + (uint64_t)i, i + 1), chosen = order[other];
        order[other] = order[i];
        order[i] = chosen;
        if (moves_all && chosen == i)
            return false;
    }
    return true;
}

static hr_error *prepare_batch(const hr_call *call, hr_batch_view *batch) {
    HR_TRY(hr_call_allocate(call, (size_t)batch->count * sizeof(int32_t), &batch->notes));
    int32_t *order = batch->notes;
    bool moves_all = hr_flag(call, &no_fixed_points) && batch->count > 1;
    if (hr_flag(call, &allow_repetitions)) {
        for (int i = 0; i < batch->count; i++) {
            order[i] = hr_random_below(call->random, (uint64_t)i, batch->count - moves_all);
            order[i] += moves_all && order[i] >= i;
        }
        return NULL;
    }
    for (uint64_t attempt = 0;
         !shuffle(call->random, attempt << 32, order, batch->count, moves_all);)
        attempt++; /* at least a third of the attempts succeed */
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    *call->outputs[0] =
        (hr_tensor){.data = (int32_t *)call->batch->notes + call->place, .dtype = HR_INT32};
    return NULL;
}

const hr_operator hr_op_batch_permutation = {
    .name = "batch_permutation",
    .help = "Gives each sample the index of a random one, for `permute_batch`.",
    .devices = HR_ON_CPU,
    .outputs = 1,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&allow_repetitions, &no_fixed_points),
    .batch = &(const hr_batch_methods){.prepare = prepare_batch},
    .prepare = prepare,
};
