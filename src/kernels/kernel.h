/* Kernels: arithmetic on plain job structs, written once for the CPU and the GPU.
 *
 * Every .cu file here is compiled twice, as CUDA and as C. A pass is the body of one thread block,
 * written as HR_PARALLEL_FOR loops with barriers between them. Code outside those loops runs on
 * every thread with the same values, and nothing private to a thread lasts past a loop. On the host
 * the loops are plain ones. */
#pragma once

#include "base/cpu.h"
#include "device/launch.h"

enum { HR_JOB_INPUTS = 6, HR_JOB_OUTPUTS = 2, HR_MAX_PASSES = 9 };

/* The first member of every job. The framework fills it in once the memory exists. */
typedef struct hr_job {
    const void *input[HR_JOB_INPUTS]; /* the operands; `prepare` may set those past them */
    void *output[HR_JOB_OUTPUTS];
    char *scratch;         /* aligned to 256 bytes */
    const void *constants; /* a table that `prepare` made with hr_call_constants */
    size_t constant_bytes, scratch_bytes;
    const void *batch; /* all the jobs, for a kernel that spans the batch */
    uint32_t batch_size;
    uint8_t first_operand; /* `prepare` may set this, so that `input` starts at a later operand */
    uint8_t first_output;  /* the same for `output` */
} hr_job;

typedef struct hr_kernel {
    size_t job_size;
    const hr_pass *passes[HR_MAX_PASSES];     /* run in order; unused ones are NULL */
    size_t (*scratch_bytes)(const void *job); /* optional */
    void (*run_on_cpu)(const void *job);      /* optional: a faster way to the passes' result */
} hr_kernel;

/* The threads that a GPU runs in lockstep. */
enum { HR_WARP_SIZE = 32 };

/* The shared memory of a pass that has none. */
typedef char hr_unshared;

#ifdef __CUDACC__

#define HR_PARALLEL_FOR(index, count)                                                              \
    for (uint32_t index = threadIdx.x; index < (uint32_t)(count); index += blockDim.x)

HR_INLINE void hr_barrier(void) {
    __syncthreads();
}

/* How many threads a multiprocessor holds if each has so many registers. */
#if __CUDA_ARCH__ == 750
#define HR_RESIDENT_THREADS(registers) ((registers) < 64 ? 1024 : 65536 / (registers))
#else
#define HR_RESIDENT_THREADS(registers) (65536 / (registers))
#endif

#define HR_ENTRY(name, job_type, shared_type, body, ...)                                           \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(hr_launch launch) {             \
        __shared__ shared_type shared;                                                             \
        uint32_t job = hr_launch_find_job(launch, blockIdx.x);                                     \
        body((const job_type *)(launch.jobs + (size_t)job * launch.job_size),                      \
             blockIdx.x - launch.first_block[job], &shared);                                       \
    }                                                                                              \
    struct name##_entry
#define HR_PASS(name, job_type, shared_type, threads, count_blocks, body)                          \
    HR_ENTRY(name, job_type, shared_type, body, threads)
#define HR_LIMITED_PASS(name, job_type, shared_type, threads, registers, count_blocks, body)       \
    HR_ENTRY(name, job_type, shared_type, body, threads, HR_RESIDENT_THREADS(registers) / (threads))
#define HR_WIDE_PASS HR_LIMITED_PASS

#else

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define HR_PARALLEL_FOR(index, count) for (uint32_t index = 0; index < (uint32_t)(count); index++)

HR_INLINE void hr_barrier(void) {
}

/* Defines the pass `name` from `count_blocks(job)` and `body(job, block, shared)`. */
#define HR_PASS(name, job_type, shared_type, threads, count_blocks, body)                          \
    static uint32_t name##_blocks(const void *job) {                                               \
        return count_blocks((const job_type *)job);                                                \
    }                                                                                              \
    static void name##_on_host(const void *job, uint32_t block) {                                  \
        shared_type shared;                                                                        \
        body((const job_type *)job, block, &shared);                                               \
    }                                                                                              \
    const hr_pass name = {#name, threads, name##_blocks, name##_on_host}

/* The same, but the GPU's compiler is told how many `registers` a thread may have. With more, too
 * few threads would run at once to hide their loads. */
#define HR_LIMITED_PASS(name, job_type, shared_type, threads, registers, count_blocks, body)       \
    HR_PASS(name, job_type, shared_type, threads, count_blocks, body)

/* The table of a wide pass has one entry, of this type. */
typedef void hr_block_function(const void *job, uint32_t block, void *shared);

/* Like HR_LIMITED_PASS, for a body whose loops the compiler can vectorise. On x86 it gets a second
 * copy for AVX2, and `flatten` inlines all that the body calls, so that all of it is compiled for
 * AVX2. On Arm, compilers use NEON anyway, so one copy is enough. */
#ifdef __x86_64__
#define HR_WIDE_PASS(name, job_type, shared_type, threads, registers, count_blocks, body)          \
    static void name##_portable(const void *job, uint32_t block, void *shared) {                   \
        body((const job_type *)job, block, shared);                                                \
    }                                                                                              \
    __attribute__((flatten, target("avx2,bmi2"))) static void name##_avx2(                         \
        const void *job, uint32_t block, void *shared) {                                           \
        body((const job_type *)job, block, shared);                                                \
    }                                                                                              \
    static hr_block_function *name##_dispatch;                                                     \
    static void name##_fill(unsigned flags) {                                                      \
        name##_dispatch = flags & HR_CPU_AVX2 ? name##_avx2 : name##_portable;                     \
    }                                                                                              \
    HR_CPU_TABLE(name##_dispatch, name##_fill);                                                    \
    HR_PASS(name, job_type, shared_type, threads, count_blocks, name##_dispatch)
#else
#define HR_WIDE_PASS(name, job_type, shared_type, threads, registers, count_blocks, body)          \
    __attribute__((flatten)) static void name##_flat(const job_type *job, uint32_t block,          \
                                                     void *shared) {                               \
        body(job, block, shared);                                                                  \
    }                                                                                              \
    HR_PASS(name, job_type, shared_type, threads, count_blocks, name##_flat)
#endif

void hr_pass_run_on_cpu(const hr_pass *pass, const void *job);
void hr_kernel_run_passes(const hr_kernel *kernel, const void *job);
void hr_kernel_run_on_cpu(const hr_kernel *kernel, const void *job);
size_t hr_kernel_scratch_bytes(const hr_kernel *kernel, const void *job);

#endif
