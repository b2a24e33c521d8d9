/* Threads, locks and GPU contexts do not survive fork, so objects remember who made them. */
#pragma once

/* Changes in the child at each fork. */
unsigned hr_process_generation(void);
