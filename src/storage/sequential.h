/* Reading a file from start to end, in large blocks of which several are in flight. */
#pragma once

#include "storage/file.h"

typedef struct hr_sequential hr_sequential;

/* Keeps `path`, and no descriptor. Must be closed even after a failure. */
hr_error *hr_sequential_open(int directory, const char *path, hr_sequential **input);
void hr_sequential_close(hr_sequential *input);
const hr_file *hr_sequential_file(const hr_sequential *input);
/* The first block, before anything has been read. */
hr_bytes hr_sequential_start(const hr_sequential *input);

/* Whether `start` has the signature of gzip or zlib. */
bool hr_looks_compressed(hr_bytes start);
/* Call this before the first read, which then gives the bytes that the file unpacks to. */
hr_error *hr_sequential_inflate(hr_sequential *input);

/* The most that can still come. */
uint64_t hr_sequential_room(const hr_sequential *input);
/* Gives fewer than `size` bytes only at the end or with an error. `count` is always set. */
hr_error *hr_sequential_read(hr_sequential *input, uint8_t *to, size_t size, size_t *count);
