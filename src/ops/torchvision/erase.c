/* torchvision's RandomErasing. */
#include "kernels/map/erase.h"
#include "ops/geometry/crop_window.h"

enum { ATTEMPTS = 10 };

static const hr_parameter probability = HR_PARAMETER(
    FLOAT, "probability", "How often an image is changed.", HR_REQUIRED, .min = 0, .max = 1);
static const hr_parameter area =
    HR_PARAMETER(FLOAT, "area", "The least and greatest share of the image.", HR_REQUIRED,
                 .max_count = 2, .min = 0, .max = 1);
static const hr_parameter ratio =
    HR_PARAMETER(FLOAT, "ratio", "The least and greatest height over width.", HR_REQUIRED,
                 .max_count = 2, .min = 1e-6, .max = 1e6);
static const hr_parameter noise =
    HR_PARAMETER(BOOL, "noise", "Fills it with standard normal noise, not `fill_values`.",
                 .initial = HR_NUMBERS(0));

/* Random number 0 decides whether a rectangle is erased, 1 and 2 place it, and each attempt to
 * choose its size uses two more. */
static hr_rect draw_rectangle(const hr_call *call, int height, int width) {
    hr_random random = call->random;
    double least = hr_number_at(call, &area, 0), spread = hr_number_at(call, &area, 1) - least;
    double flattest = hr_number_at(call, &ratio, 0),
           range = hr_number_at(call, &ratio, 1) / flattest;
    bool is_erased = hr_random_unit(random, 0) < hr_number(call, &probability);
    for (uint64_t i = 0; is_erased && i < ATTEMPTS; i++) {
        double pixels = (least + spread * hr_random_unit(random, 3 + 2 * i)) * height * width;
        double shape = flattest * pow(range, hr_random_unit(random, 4 + 2 * i));
        int rows = (int)rint(sqrt(pixels * shape)), columns = (int)rint(sqrt(pixels / shape));
        if (rows >= height || columns >= width)
            continue;
        int top = hr_random_below(random, 1, height - rows + 1);
        int left = hr_random_below(random, 2, width - columns + 1);
        return (hr_rect){top, left, top + rows, left + columns};
    }
    return (hr_rect){0};
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_erase_job *job = opaque;
    HR_TRY(hr_view_image(call->inputs[0], &job->view));
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->count = (uint32_t)(job->view.height * job->view.width);
    job->erased = draw_rectangle(call, job->view.height, job->view.width);
    job->has_noise = hr_flag(call, &noise);
    job->random = call->random;
    return hr_read_channel_values(call, &hr_fill_values, job->view.channels, job->fill);
}

const hr_operator hr_op_vision_erase = {
    .name = "_vision_erase",
    .help = "Paints over a random rectangle of some images, as torchvision does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .inputs = HR_INPUTS(HR_IMAGE),
    .parameters = HR_PARAMETERS(&probability, &area, &ratio, &noise, &hr_fill_values),
    .prepare = prepare,
    .kernel = &hr_erase_kernel,
};
