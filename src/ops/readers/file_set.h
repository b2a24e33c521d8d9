/* Readers of loose files, which come from a folder, a list or an argument. */
#pragma once

#include "ops/readers/root.h"

extern const hr_parameter hr_file_root, hr_file_list, hr_files;

#define HR_FILE_SET_PARAMETERS &hr_file_root, &hr_file_list, &hr_files

hr_error *hr_check_file_set(const hr_call *call);
/* `scan` has the patterns. With labels, folders are classes and a list's lines end in a label. */
hr_error *hr_create_file_set(const hr_call *call, hr_setup setup, hr_folder_scan scan,
                             bool has_labels, void **state);
/* The same without labels, for the files whose names match `pattern`. */
hr_error *hr_create_unlabelled_file_set(const hr_call *call, hr_setup setup, const char *pattern,
                                        void **state);
void hr_destroy_file_set(void *state);
/* Chooses the call's file, and makes its path the first output's source. */
hr_error *hr_choose_sample_file(const hr_call *call, hr_sample_file *file);
/* The label that a folder or a list gave. */
int32_t hr_file_label(const hr_call *call, size_t index);
