/* The planner's passes, in the order that they run. */
#pragma once

#include "plan/plan.h"

/* Marks the nodes that the outputs and the callbacks depend on. */
void hr_plan_prune(const hr_graph *graph, bool *live);
/* Makes a step of each live node, chooses its device, and adds the copies between devices. */
hr_error *hr_plan_place(hr_plan *plan, const bool *live, const hr_pipeline_options *options,
                        const uint64_t *key);
/* Gives each step its operator's state. */
hr_error *hr_plan_create_states(hr_plan *plan, const hr_pipeline_options *options);
void hr_plan_stage(hr_plan *plan);
void hr_plan_fuse(hr_plan *plan);
void hr_plan_fuse_maps(hr_plan *plan);
/* Chooses the early steps and each value's storage. */
void hr_plan_store(hr_plan *plan);
void hr_plan_share(hr_plan *plan);
void hr_plan_explain(hr_plan *plan);
