/* Where a block waits after its last release, if its address was given to a user.
 *
 * The user may have queued GPU work on it, on streams that we know nothing of. So it is used again
 * only after a barrier: a wait for all the work that the GPU had been given. A thread of its own
 * does that waiting, once for many blocks. */
#pragma once

#include "tensor/pool.h"

typedef struct hr_quarantine hr_quarantine;

hr_error *hr_quarantine_create(hr_device *device, hr_quarantine **quarantine);
/* Ends the thread and clears every block for reuse. Blocks that are added later are cleared at
 * once. */
void hr_quarantine_close(hr_quarantine *quarantine);
void hr_quarantine_destroy(hr_quarantine *quarantine);

void hr_quarantine_add(hr_quarantine *quarantine, hr_block *block);
/* Takes out the blocks that have been cleared, as a list through `next`. */
hr_block *hr_quarantine_collect(hr_quarantine *quarantine);
/* For a caller that is about to allocate `bytes`. If much memory is held up, this waits a while for
 * some to be cleared, which keeps a loop from running far ahead of its GPU. */
void hr_quarantine_throttle(hr_quarantine *quarantine, size_t bytes);
/* Waits until every block has been cleared. */
void hr_quarantine_drain(hr_quarantine *quarantine);
