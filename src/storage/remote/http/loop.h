/* An event loop: one thread that drives many transfers, which share its connections. */
#pragma once

#include "storage/remote/http/transfer.h"

typedef struct hr_loop hr_loop;

/* It runs until the process ends, and keeps up to `connections` open for later requests. */
hr_error *hr_loop_start(int connections, hr_loop **loop);
/* The loop takes over one share of the transfer. */
void hr_loop_add(hr_loop *loop, hr_transfer *transfer);
/* The number of transfers that have not ended. */
int hr_loop_load(const hr_loop *loop);

/* Waits until the loop's thread is outside libcurl, and keeps it there. */
void hr_loop_hold(hr_loop *loop);
void hr_loop_resume(hr_loop *loop);
