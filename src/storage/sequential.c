#include "storage/sequential.h"

#include "storage/queue.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

/* Every read is of one whole block, so that the disk cache meets the same ranges in every epoch. */
enum { BLOCK_BYTES = 4 << 20 };

struct hr_sequential {
    hr_file file;
    uint64_t offset; /* of the first block that has not been read */
    uint8_t *block;
    hr_bytes unread; /* the rest of `block` */
    bool is_compressed, has_unpacked_all;
    z_stream inflater;
};

static hr_error *allocate_block(const void *context, size_t bytes, void **data) {
    hr_sequential *input = (hr_sequential *)context;
    return (*data = input->block = malloc(bytes + 1)) ? NULL : hr_out_of_memory();
}

hr_error *hr_sequential_open(int directory, const char *path, hr_sequential **result) {
    hr_sequential *input = *result = calloc(1, sizeof *input);
    if (!input)
        return hr_out_of_memory();
    HR_TRY(hr_file_open_holding(directory, path, BLOCK_BYTES, (hr_allocator){allocate_block, input},
                                &input->file));
    hr_file_close(&input->file);
    input->unread = input->file.held.bytes;
    input->offset = input->unread.size;
    input->file.held = (hr_file_part){0};
    return NULL;
}

void hr_sequential_close(hr_sequential *input) {
    if (!input)
        return;
    if (input->is_compressed)
        inflateEnd(&input->inflater);
    free(input->block);
    free(input);
}

const hr_file *hr_sequential_file(const hr_sequential *input) {
    return &input->file;
}

hr_bytes hr_sequential_start(const hr_sequential *input) {
    return input->unread;
}

bool hr_looks_compressed(hr_bytes start) {
    return HR_BYTES_HAVE(start, 0, "\x1F\x8B\x08") || (start.size >= 2 && start.data[0] == 0x78 &&
                                                       hr_read_big_endian(start.data, 2) % 31 == 0);
}

hr_error *hr_sequential_inflate(hr_sequential *input) {
    enum { ACCEPTS_BOTH_HEADERS = 32 };
    input->is_compressed = inflateInit2(&input->inflater, MAX_WBITS + ACCEPTS_BOTH_HEADERS) == Z_OK;
    return input->is_compressed ? NULL : hr_out_of_memory();
}

static uint64_t count_stored_bytes_left(const hr_sequential *input) {
    return input->file.size - input->offset + input->unread.size;
}

uint64_t hr_sequential_room(const hr_sequential *input) {
    if (!input->is_compressed)
        return count_stored_bytes_left(input);
    return input->has_unpacked_all ? 0 : UINT64_MAX;
}

typedef struct block_reads {
    hr_sequential *input;
    uint8_t *to;
    int direct; /* this many go to `to`, and the next to the input's own block */
} block_reads;

static size_t measure_block(const hr_sequential *input, int index) {
    uint64_t left = input->file.size - input->offset - (uint64_t)index * BLOCK_BYTES;
    return left < BLOCK_BYTES ? left : BLOCK_BYTES;
}

static hr_error *read_block(void *context, int index, int worker) {
    const block_reads *reads = context;
    hr_sequential *input = reads->input;
    size_t skipped = (size_t)index * BLOCK_BYTES;
    return hr_file_read(&input->file, input->offset + skipped,
                        index < reads->direct ? reads->to + skipped : input->block,
                        measure_block(input, index));
}

/* Reads `direct` whole blocks to `to`, and then fills the input's own block, if the file goes on.
 */
static hr_error *read_blocks(hr_sequential *input, uint8_t *to, int direct) {
    uint64_t end = input->offset + (uint64_t)direct * BLOCK_BYTES;
    size_t rest = end < input->file.size ? measure_block(input, direct) : 0;
    HR_TRY(hr_io_for_each(HR_IO_BLOCKS, direct + (rest > 0), read_block,
                          &(block_reads){input, to, direct}));
    input->offset = end + rest;
    input->unread = (hr_bytes){input->block, rest};
    return NULL;
}

static hr_error *read_plain(hr_sequential *input, uint8_t *to, size_t size, size_t *count) {
    size = size < count_stored_bytes_left(input) ? size : count_stored_bytes_left(input);
    while (*count < size) {
        if (!input->unread.size) {
            size_t direct = (size - *count) / BLOCK_BYTES;
            HR_TRY(read_blocks(input, to + *count, (int)direct));
            *count += direct * BLOCK_BYTES;
        }
        hr_bytes piece = hr_bytes_at_most(input->unread, size - *count);
        memcpy(to + *count, piece.data, piece.size);
        input->unread = hr_bytes_after(input->unread, piece.size);
        *count += piece.size;
    }
    return NULL;
}

static hr_error *refill(hr_sequential *input) {
    return input->unread.size ? NULL : read_blocks(input, NULL, 0);
}

/* Files that were joined have several streams. Zeros may pad the last. */
static hr_error *end_stream(hr_sequential *input) {
    for (;; input->unread = hr_bytes_after(input->unread, 1)) {
        HR_TRY(refill(input));
        input->has_unpacked_all = !input->unread.size;
        if (input->has_unpacked_all || input->unread.data[0])
            return inflateReset(&input->inflater) == Z_OK ? NULL : hr_out_of_memory();
    }
}

static hr_error *read_compressed(hr_sequential *input, uint8_t *to, size_t size, size_t *count) {
    z_stream *z = &input->inflater;
    while (*count < size && !input->has_unpacked_all) {
        HR_TRY(refill(input));
        z->next_in = input->unread.data;
        z->avail_in = (uInt)input->unread.size;
        z->next_out = to + *count;
        z->avail_out = size - *count < INT32_MAX ? (uInt)(size - *count) : INT32_MAX;
        int status = inflate(z, Z_NO_FLUSH);
        *count = (size_t)(z->next_out - to);
        input->unread = (hr_bytes){z->next_in, z->avail_in};
        if (status == Z_STREAM_END)
            HR_TRY(end_stream(input));
        else if (status == Z_MEM_ERROR)
            return hr_out_of_memory();
        else if (status == Z_BUF_ERROR)
            return hr_fail(HR_ERROR_DATA, "%s is truncated: its compressed data does not end",
                           input->file.path);
        else if (status != Z_OK)
            return hr_fail(HR_ERROR_DATA, "%s is damaged: it cannot be unpacked (%s)",
                           input->file.path, z->msg ? z->msg : "it needs a dictionary");
    }
    return NULL;
}

hr_error *hr_sequential_read(hr_sequential *input, uint8_t *to, size_t size, size_t *count) {
    *count = 0;
    return (input->is_compressed ? read_compressed : read_plain)(input, to, size, count);
}
