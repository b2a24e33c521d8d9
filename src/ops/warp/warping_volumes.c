/* Warps of volumes. Arrays of three are for x, y and z. */
#include "base/matrix.h"
#include "kernels/warp/warp_volume.h"
#include "ops/geometry/volume.h"
#include "ops/warp/warping.h"

/* Leaves the sides as they are if no size is given. */
static hr_error *read_size(const hr_call *call, int sides[3]) {
    HR_TRY(hr_check_value_count(call, &hr_warp_size, 3));
    if (hr_count(call, &hr_warp_size) && hr_flag(call, &hr_keep_size))
        return hr_fail(HR_ERROR_ARGUMENT, "give `size` or `keep_size`, not both");
    for (int d = 0; d < 3 && hr_count(call, &hr_warp_size); d++)
        sides[d] = hr_max((int)lround(hr_number_at(call, &hr_warp_size, 2 - d)), 1);
    return NULL;
}

static hr_error *split(const hr_call *call, const hr_warp_job *warp, const int sides[3],
                       double matrix[3][4]) {
    const hr_depth depth = hr_depth_of(call->inputs[0]);
    hr_volume_warp_job job = {*warp, depth.extent, hr_slice_stride(call->inputs[0])};
    if (!depth.extent)
        return hr_fail(HR_ERROR_DATA, "an empty volume cannot be warped");
    if (warp->filter == HR_FILTER_CUBIC)
        return hr_fail(HR_ERROR_ARGUMENT, "`interp_type` must be nearest or linear for a volume");
    job.warp.output.width = sides[0];
    job.warp.output.height = sides[1];
    HR_TRY(hr_shape_volume(call, &job.warp.output, NULL, sides[2]));
    HR_TRY(hr_split_into_slices(call, &hr_volume_warp_kernel, &job, depth.place));
    for (int z = 0; z < sides[2]; z++) {
        hr_warp_job *slice = (hr_warp_job *)hr_job_in(call->jobs, z);
        for (int d = 0; d < 3; d++) {
            slice->matrix[d][0] = matrix[d][0];
            slice->matrix[d][1] = matrix[d][1];
            slice->matrix[d][2] = matrix[d][2] * (z + 0.5) + matrix[d][3];
        }
    }
    return NULL;
}

static bool invert(double matrix[3][4]) {
    double linear[3][3], shift[3];
    for (int d = 0; d < 3; d++) {
        memcpy(linear[d], matrix[d], sizeof linear[d]);
        shift[d] = matrix[d][3];
    }
    if (!hr_invert_matrix(linear))
        return false;
    for (int d = 0; d < 3; d++) {
        memcpy(matrix[d], linear[d], sizeof linear[d]);
        matrix[d][3] =
            -(linear[d][0] * shift[0] + linear[d][1] * shift[1] + linear[d][2] * shift[2]);
    }
    return true;
}

hr_error *hr_warp_volume(const hr_call *call, hr_warp_job *job, double matrix[3][4], bool inverts) {
    int sides[] = {job->input.width, job->input.height, hr_depth_of(call->inputs[0]).extent};
    HR_TRY(read_size(call, sides));
    if (inverts && !invert(matrix))
        return hr_fail(HR_ERROR_DATA, "the matrix has no inverse");
    return split(call, job, sides, matrix);
}

/* The rotation from the output back to the input, by Rodrigues' formula. */
static hr_error *read_rotation(const hr_call *call, const hr_parameter *axis, double matrix[3][4]) {
    double u[3], radians = hr_number(call, &hr_rotation_angle) * (-M_PI / 180);
    for (int d = 0; d < 3; d++)
        u[d] = hr_number_at(call, axis, d);
    double length = hypot(hypot(u[0], u[1]), u[2]), c = cos(radians), s = sin(radians);
    if (hr_count(call, axis) != 3 || !(length > 1e-30 && length < 1e30))
        return hr_fail(HR_ERROR_ARGUMENT,
                       "a volume needs an `axis`: an x, y and z that are not all 0");
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            matrix[i][j] = (1 - c) * u[i] * u[j] / (length * length) +
                           (i == j ? c : s * u[3 - i - j] / length * ((j + 1) % 3 == i ? 1 : -1));
    return NULL;
}

/* A side of the canvas has the parity of the side that it mostly comes from, as an image's has. */
static int turned_side(double matrix[3][4], const int input[3], int axis) {
    double length = 0;
    int nearest = axis;
    for (int d = 0; d < 3; d++) {
        length += fabs(matrix[d][axis]) * input[d];
        nearest = fabs(matrix[d][axis]) > fabs(matrix[nearest][axis]) ? d : nearest;
    }
    int side = (int)fmin(ceil(length - 0.01), 1 << 30);
    return side + ((side ^ input[nearest]) & 1);
}

hr_error *hr_rotate_volume(const hr_call *call, hr_warp_job *job, const hr_parameter *axis) {
    const int input[] = {job->input.width, job->input.height, hr_depth_of(call->inputs[0]).extent};
    int sides[3];
    double matrix[3][4] = {0};
    HR_TRY(read_rotation(call, axis, matrix));
    for (int d = 0; d < 3; d++)
        sides[d] = hr_flag(call, &hr_keep_size) ? input[d] : turned_side(matrix, input, d);
    HR_TRY(read_size(call, sides));
    for (int d = 0; d < 3; d++)
        matrix[d][3] = (input[d] - matrix[d][0] * sides[0] - matrix[d][1] * sides[1] -
                        matrix[d][2] * sides[2]) /
                       2;
    return split(call, job, sides, matrix);
}
