/* Each row is cut into runs of one label, and runs that touch are joined in a union-find forest. */
#include "ops/segmentation/objects.h"

#include "kernels/convert.h"

#include <stdlib.h>

typedef struct run {
    int64_t label;
    int32_t begin, end;
    int32_t parent; /* an earlier run of its object, or itself */
} run;

typedef struct forest {
    run *runs;
    int count;
    size_t capacity;
    int32_t *row_starts; /* the first run of each row, and of the row past the last */
} forest;

/* Elements are equal to their neighbours for as long as the bytes are. */
static int find_run_end(const char *row, int begin, int width, size_t size) {
    size_t at = (size_t)(begin + 1) * size, end = (size_t)width * size;
    while (at + 16 <= end && memcmp(row + at, row + at - size, 16) == 0)
        at += 16;
    while (at < end && row[at] == row[at - size])
        at++;
    return (int)(at / size);
}

static hr_error *add_runs(forest *f, const char *row, int width, hr_dtype dtype,
                          int64_t background) {
    for (int begin = 0, end; begin < width; begin = end) {
        int64_t label = hr_load_integer(row, (size_t)begin, dtype);
        end = find_run_end(row, begin, width, (size_t)hr_dtype_size(dtype));
        if (label == background)
            continue;
        if ((size_t)f->count == f->capacity) {
            run *runs = reallocarray(f->runs, f->capacity *= 2, sizeof(run));
            if (!runs)
                return hr_out_of_memory();
            f->runs = runs;
        }
        f->runs[f->count] = (run){label, begin, end, f->count};
        f->count++;
    }
    return NULL;
}

static int find_root(run *runs, int index) {
    while (runs[index].parent != index)
        index = runs[index].parent = runs[runs[index].parent].parent;
    return index;
}

static void join_rows(const forest *f, int earlier, int row) {
    run *runs = f->runs;
    for (int a = f->row_starts[earlier], b = f->row_starts[row];
         a < f->row_starts[earlier + 1] && b < f->row_starts[row + 1];) {
        if (runs[a].label == runs[b].label && runs[a].begin < runs[b].end &&
            runs[b].begin < runs[a].end) {
            int first = find_root(runs, a), second = find_root(runs, b);
            runs[hr_max(first, second)].parent = hr_min(first, second);
        }
        if (runs[a].end < runs[b].end)
            a++;
        else
            b++;
    }
}

static hr_error *grow_forest(forest *f, const hr_tensor *mask, int rows, int64_t background) {
    const int last = mask->ndim - 1, width = (int)mask->shape[last];
    for (int row = 0; row < rows; row++) {
        HR_TRY(add_runs(f,
                        (const char *)mask->data + (size_t)row * width * hr_dtype_size(mask->dtype),
                        width, mask->dtype, background));
        f->row_starts[row + 1] = f->count;
        for (int d = last - 1, stride = 1; d >= 0 && f->count > f->row_starts[row];
             stride *= (int)mask->shape[d--])
            if (row / stride % mask->shape[d])
                join_rows(f, row - stride, row);
    }
    return NULL;
}

static void add_to_box(hr_object *object, const hr_tensor *mask, int row, const run *r) {
    for (int d = mask->ndim - 1, begin = r->begin, end = r->end; d >= 0; d--) {
        object->begin[d] = object->end[d] ? hr_min(object->begin[d], begin) : begin;
        object->end[d] = hr_max(object->end[d], end);
        if (d) {
            begin = row % (int)mask->shape[d - 1];
            end = begin + 1;
            row /= (int)mask->shape[d - 1];
        }
    }
}

/* As the runs go by, each one's `parent` becomes the number of its object. */
static hr_error *measure_objects(const forest *f, const hr_tensor *mask, hr_object **objects,
                                 int *count) {
    size_t roots = 0;
    for (int i = 0; i < f->count; i++)
        roots += f->runs[i].parent == i;
    if (!(*objects = calloc(roots + 1, sizeof(hr_object))))
        return hr_out_of_memory();
    for (int i = 0, row = 0; i < f->count; i++) {
        run *r = &f->runs[i];
        while (f->row_starts[row + 1] <= i)
            row++;
        r->parent = r->parent == i ? (*count)++ : f->runs[r->parent].parent;
        (*objects)[r->parent].label = r->label;
        add_to_box(&(*objects)[r->parent], mask, row, r);
    }
    return NULL;
}

hr_error *hr_find_objects(const hr_tensor *mask, int64_t background, hr_object **objects,
                          int *count) {
    const size_t elements = hr_tensor_elements(mask);
    const int rows = elements ? (int)(elements / (size_t)mask->shape[mask->ndim - 1]) : 0;
    forest f = {calloc(256, sizeof(run)), 0, 256, calloc((size_t)rows + 1, sizeof(int32_t))};
    *objects = NULL;
    *count = 0;
    hr_error *error;
    if (!f.runs || !f.row_starts)
        error = hr_out_of_memory();
    else if (!(error = grow_forest(&f, mask, rows, background)))
        error = measure_objects(&f, mask, objects, count);
    free(f.runs);
    free(f.row_starts);
    return error;
}
