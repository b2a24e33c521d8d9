/* Running a map a strip at a time. A word holds a float32, or any other type as int32. */
#include "kernels/map/operations.h"
#include "kernels/map/strips.h"

typedef int32_t strip_words[HR_STRIP_ITEMS];

/* Where a strip lies. */
typedef struct map_strip {
    hr_row_span span;
    int first, length;
} map_strip;

#define EACH_WORD(strip) HR_STRIP_FOR (n, i, (strip).span, 0, (strip).length)

HR_INLINE float real_in(int32_t word) {
    return hr_float_from_bits((uint32_t)word);
}

HR_INLINE int32_t word_for(float real) {
    return (int32_t)hr_float_bits(real);
}

HR_INLINE int32_t load_word(const void *data, size_t index, hr_dtype dtype) {
    if (dtype == HR_FLOAT16 || dtype == HR_BFLOAT16)
        return word_for(hr_load_any(data, index, dtype));
    return dtype == HR_FLOAT32 || dtype == HR_INT32 ? ((const int32_t *)data)[index]
           : dtype == HR_INT16                      ? ((const int16_t *)data)[index]
           : dtype == HR_UINT16                     ? ((const uint16_t *)data)[index]
           : dtype == HR_INT8 ? ((const int8_t *)data)[index] // NOLINT(*signed-char-misuse)
                              : ((const uint8_t *)data)[index];
}

HR_INLINE void load_words(int32_t *__restrict__ words, map_strip s, const hr_map_job *job,
                          int input) {
    const void *data = job->base.input[input];
    hr_dtype dtype = (hr_dtype)job->input_types[input];
    if (job->is_scalar[input]) {
        int32_t word = load_word(data, 0, dtype);
        EACH_WORD (s)
            words[n] = word;
    } else if (!job->is_dense[input]) {
        EACH_WORD (s)
            words[n] = load_word(
                data, (uint32_t)hr_walk_offset(&job->walk, input, (uint32_t)(s.first + i)), dtype);
    } else if (dtype == HR_UINT8 || dtype == HR_BOOL) {
        EACH_WORD (s)
            words[n] = ((const uint8_t *)data + s.first)[i];
    } else if (hr_dtype_size(dtype) == 4) {
        EACH_WORD (s)
            words[n] = ((const int32_t *)data + s.first)[i];
    } else {
        EACH_WORD (s)
            words[n] = load_word(data, (size_t)s.first + i, dtype);
    }
}

HR_INLINE void store_words(const int32_t *__restrict__ words, map_strip s, void *data,
                           hr_dtype dtype) {
    if (hr_dtype_size(dtype) == 1) {
        EACH_WORD (s)
            ((uint8_t *)data + s.first)[i] = (uint8_t)words[n];
    } else if (hr_dtype_size(dtype) == 4) {
        EACH_WORD (s)
            ((int32_t *)data + s.first)[i] = words[n];
    } else if (hr_dtype_is_float(dtype)) {
        EACH_WORD (s)
            ((uint16_t *)data + s.first)[i] = dtype == HR_FLOAT16
                                                  ? hr_to_float16(real_in(words[n]))
                                                  : hr_to_bfloat16(real_in(words[n]));
    } else {
        EACH_WORD (s)
            ((uint16_t *)data + s.first)[i] = (uint16_t)words[n];
    }
}

#define REAL_CASE(operation, formula)                                                              \
    case operation:                                                                                \
        EACH_WORD (s) {                                                                            \
            __attribute__((unused)) float a = real_in(x[n]), b = real_in(y[n]), c = real_in(z[n]); \
            r[n] = hr_is_comparison(operation) ? (formula) != 0 : word_for(formula);               \
        }                                                                                          \
        break;

HR_INLINE void apply_to_real_words(hr_instruction in, map_strip s, int32_t *__restrict__ r,
                                   const int32_t *x, const int32_t *y, const int32_t *z) {
    switch (in.operation) {
        HR_ORDERING_FORMULAS(REAL_CASE)
        HR_RING_FORMULAS(REAL_CASE)
        HR_REAL_FORMULAS(REAL_CASE, f)
        REAL_CASE(HR_CAST, a)
        REAL_CASE(HR_SCALE, in.operand_count ? in.plus + in.times * a : in.plus)
    default:
        EACH_WORD (s)
            r[n] =
                word_for((float)hr_apply_to_reals(in.operation, real_in(x[n]), real_in(y[n]), 0));
    }
}

#define WHOLE_CASE(type, operation, formula)                                                       \
    case operation:                                                                                \
        EACH_WORD (s) {                                                                            \
            __attribute__((unused)) type a = (type)x[n], b = (type)y[n], c = (type)z[n];           \
            r[n] = (int32_t)(formula);                                                             \
        }                                                                                          \
        break;
#define SIGNED_CASE(operation, formula) WHOLE_CASE(int32_t, operation, formula)
#define UNSIGNED_CASE(operation, formula) WHOLE_CASE(uint32_t, operation, formula)

HR_INLINE void apply_to_whole_words(const hr_map_job *job, hr_instruction in, map_strip s,
                                    int32_t *__restrict__ r, const int32_t *x, const int32_t *y,
                                    const int32_t *z) {
    switch (in.operation) {
        HR_ORDERING_FORMULAS(SIGNED_CASE)
        HR_RING_FORMULAS(UNSIGNED_CASE)
        HR_BIT_FORMULAS(UNSIGNED_CASE)
        SIGNED_CASE(HR_CAST, a)
        SIGNED_CASE(HR_ABSOLUTE, a < 0 ? 0 - (uint32_t)a : (uint32_t)a)
        SIGNED_CASE(HR_LOOK_UP, word_for(hr_look_up_key(job, a, in.plus)))
    default:
        EACH_WORD (s)
            r[n] = (int32_t)hr_apply_to_wholes(in.operation, x[n], y[n], 0);
    }
}

/* Brings results into an integer type narrower than a word, or floats into any integer type. */
HR_INLINE void fit_words(hr_instruction in, map_strip s, int32_t *r) {
    hr_dtype to = (hr_dtype)in.result_type;
    int spare = 32 - 8 * hr_clamp(hr_dtype_size(to), 1, 4),
        is_signed = hr_dtype_is_signed_integer(to);
    int32_t high = (int32_t)(UINT32_MAX >> (spare + is_signed)), low = is_signed ? -high - 1 : 0;
    if (in.operation < HR_CAST) {
        if (spare && !hr_is_comparison(in.operation)) {
            EACH_WORD (s)
                r[n] = (int32_t)((((uint32_t)r[n] - (uint32_t)low) & (uint32_t)(high - low)) +
                                 (uint32_t)low);
        }
        return;
    }
    bool is_real = in.working_type == HR_FLOAT32 || in.operation == HR_LOOK_UP;
    if (is_real && to == HR_UINT8) {
        EACH_WORD (s)
            r[n] = hr_round_to_byte(real_in(r[n]));
        return;
    }
    if (is_real) {
        EACH_WORD (s)
            r[n] = real_in(r[n]) >= 2147483648.0F
                       ? INT32_MAX
                       : hr_round_within(real_in(r[n]), -2147483648.0F, 2147483520.0F);
    }
    EACH_WORD (s)
        r[n] = to == HR_BOOL ? r[n] != 0 : hr_clamp(r[n], low, high);
}

/* `last` is the result of the instruction before number `now`. */
HR_INLINE void fetch_operand(int32_t *__restrict__ words, map_strip s, const hr_map_job *job,
                             int now, int k, const int32_t *last, strip_words *kept) {
    const hr_instruction *in = &job->instructions[now];
    if (k >= in->operand_count)
        return;
    int source = in->operands[k], maker = source - HR_JOB_INPUTS;
    if (maker < 0) {
        load_words(words, s, job, source);
    } else if (maker == now - 1) {
        EACH_WORD (s)
            words[n] = last[n];
    } else {
        EACH_WORD (s)
            words[n] = kept[maker][n];
    }
    int dtype = maker < 0 ? job->input_types[source] : job->instructions[maker].result_type;
    if (in->working_type == HR_FLOAT32 && !hr_dtype_is_float((hr_dtype)dtype)) {
        EACH_WORD (s)
            words[n] = word_for((float)words[n]);
    }
}

HR_INLINE void map_span(const hr_map_job *job, hr_row_span span) {
    strip_words x = {0}, y = {0}, z = {0}, r = {0}, kept[HR_MAX_INSTRUCTIONS];
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        map_strip s = {span, first, length};
        for (int now = 0; now < job->length; now++) {
            hr_instruction in = job->instructions[now];
            fetch_operand(x, s, job, now, 0, r, kept);
            fetch_operand(y, s, job, now, 1, r, kept);
            fetch_operand(z, s, job, now, 2, r, kept);
            if (in.working_type == HR_FLOAT32)
                apply_to_real_words(in, s, r, x, y, z);
            else
                apply_to_whole_words(job, in, s, r, x, y, z);
            if (!hr_dtype_is_float((hr_dtype)in.result_type))
                fit_words(in, s, r);
            if (in.is_kept) {
                EACH_WORD (s)
                    kept[now][n] = r[n];
            }
        }
        store_words(r, s, job->base.output[0],
                    (hr_dtype)job->instructions[job->length - 1].result_type);
    }
}

HR_INLINE hr_rows map_rows(const hr_map_job *job) {
    return hr_rows_of(job->method == HR_MAP_STRIPS, job->count);
}

HR_SPAN_PASS_WITH(hr_map_strips_pass, hr_map_job, 128, map_rows, map_span);
