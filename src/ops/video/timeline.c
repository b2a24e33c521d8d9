#include "ops/video/timeline.h"

/* Matroska keeps times in whole milliseconds, so times that are this near count as equal. */
static const double TOLERANCE = 0.00075;

/* How many frames begin before a time. */
static int32_t count_before(const hr_video_facts *facts, double seconds) {
    int32_t low = 0;
    for (int32_t high = facts->frame_count; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (facts->frames[middle].time < seconds)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Fast cameras have frames that lie nearer than the tolerance. */
static double tolerance_of(const hr_video_facts *facts) {
    return fmin(TOLERANCE, facts->duration / facts->frame_count / 4);
}

int32_t hr_frame_showing_at(const hr_video_facts *facts, double seconds) {
    seconds += tolerance_of(facts);
    return seconds >= facts->duration ? facts->frame_count
                                      : hr_max(count_before(facts, seconds) - 1, 0);
}

int32_t hr_frame_from(const hr_video_facts *facts, double seconds) {
    return count_before(facts, seconds - tolerance_of(facts));
}

static double seconds_from_first(const hr_timeline *line, int32_t frame) {
    const hr_video_facts *facts = line->facts;
    return (frame < facts->frame_count ? facts->frames[frame].time : facts->duration) -
           facts->frames[line->first].time;
}

/* The first step that shows a frame, or a later one. */
static int64_t step_of(const hr_timeline *line, int32_t frame) {
    if (line->rate == 0)
        return frame - line->first;
    double seconds = seconds_from_first(line, frame) - tolerance_of(line->facts);
    return (int64_t)fmin(fmax(ceil(seconds * line->rate), 0), INT32_MAX);
}

hr_timeline hr_timeline_of(const hr_video_facts *facts, int32_t first, int32_t end, double rate) {
    hr_timeline line = {facts, first, end, rate};
    if (first < end)
        line.steps = hr_max((int)step_of(&line, end), 1);
    return line;
}

static int64_t fold(int64_t step, int64_t steps, hr_pad_mode padding) {
    if (padding == HR_PAD_EDGE || steps == 1)
        return steps - 1;
    int64_t period = padding == HR_PAD_REFLECT ? 2 * steps - 2 : 2 * steps;
    step %= period;
    return step < steps ? step : period - step - (padding == HR_PAD_SYMMETRIC);
}

int32_t hr_frame_of_step(const hr_timeline *line, int64_t step, hr_pad_mode padding) {
    if (step >= line->steps && padding <= HR_PAD_CONSTANT)
        return HR_PADDING_FRAME;
    step = step < line->steps ? step : fold(step, line->steps, padding);
    if (line->rate == 0)
        return line->first + (int32_t)step;
    double seconds = line->facts->frames[line->first].time + (double)step / line->rate;
    return hr_clamp(hr_frame_showing_at(line->facts, seconds), line->first, line->end - 1);
}

/* Point `index` of `count` that run from 0 to `last`, with halves rounded up. */
static int64_t spread(int64_t index, int64_t count, int64_t last) {
    return count > 1 ? (2 * index * last + count - 1) / (2 * (count - 1)) : 0;
}

int64_t hr_spread_step(const hr_timeline *line, int64_t index, int64_t length) {
    return spread(index, length, line->steps - 1);
}

static bool starts_clip(const hr_timeline *line, int32_t frame, int64_t last_start) {
    return line->facts->frames[frame].is_keyframe && step_of(line, frame) <= last_start;
}

/* Without a keyframe that leaves room for the clip, it starts at the beginning. */
static int64_t choose_keyframe(const hr_timeline *line, int64_t last_start, double chance) {
    int count = 0;
    for (int32_t frame = line->first; frame < line->end; frame++)
        count += starts_clip(line, frame, last_start);
    int chosen = (int)(chance * count);
    for (int32_t frame = line->first; frame < line->end; frame++)
        if (starts_clip(line, frame, last_start) && !chosen--)
            return step_of(line, frame);
    return 0;
}

int64_t hr_choose_start(const hr_timeline *line, int64_t span, hr_clip_draw draw) {
    int64_t last = line->steps - span;
    if (last <= 0)
        return 0;
    if (draw.sampling == HR_SAMPLING_EVEN)
        return draw.count == 1 ? last / 2 : spread(draw.number, draw.count, last);
    if (draw.sampling == HR_SAMPLING_KEYFRAME)
        return choose_keyframe(line, last, draw.chance);
    return (int64_t)(draw.chance * (double)(last + 1));
}
