/* The part of Triton's backend API that Headrace uses, declared here because Triton's own header is
 * C++. The server provides these functions when it loads the backend. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TRITON_API_MAJOR = 1, TRITON_LEAST_API_MINOR = 10 };

typedef struct TRITONSERVER_Error triton_error;
typedef struct TRITONSERVER_Message triton_message;
typedef struct TRITONBACKEND_Backend triton_backend;
typedef struct TRITONBACKEND_Model triton_model;
typedef struct TRITONBACKEND_ModelInstance triton_instance;
typedef struct TRITONBACKEND_Request triton_request;
typedef struct TRITONBACKEND_Response triton_response;
typedef struct TRITONBACKEND_Input triton_input;
typedef struct TRITONBACKEND_Output triton_output;

typedef enum {
    TRITON_INTERNAL = 1,
    TRITON_INVALID_ARGUMENT = 3,
    TRITON_UNSUPPORTED = 5
} triton_code;
typedef enum { TRITON_HOST_MEMORY, TRITON_PINNED_MEMORY, TRITON_GPU_MEMORY } triton_memory;
typedef enum { TRITON_CPU_INSTANCE = 1, TRITON_GPU_INSTANCE } triton_kind;
typedef int triton_dtype;

enum {
    TRITON_LOG_INFO = 0,
    TRITON_LOG_ERROR = 2,
    TRITON_FINAL_RESPONSE = 1,
    TRITON_RELEASE_ALL = 1
};

triton_error *TRITONSERVER_ErrorNew(triton_code code, const char *message);
const char *TRITONSERVER_ErrorMessage(triton_error *error);
void TRITONSERVER_ErrorDelete(triton_error *error);
triton_error *TRITONSERVER_LogMessage(int level, const char *file, int line, const char *message);
triton_error *TRITONSERVER_MessageNewFromSerializedJson(triton_message **message, const char *text,
                                                        size_t size);
triton_error *TRITONSERVER_MessageSerializeToJson(triton_message *message, const char **text,
                                                  size_t *size);
triton_error *TRITONSERVER_MessageDelete(triton_message *message);

triton_error *TRITONBACKEND_ApiVersion(uint32_t *major, uint32_t *minor);
triton_error *TRITONBACKEND_BackendArtifacts(triton_backend *backend, int *kind,
                                             const char **folder);

triton_error *TRITONBACKEND_ModelBackend(triton_model *model, triton_backend **backend);
triton_error *TRITONBACKEND_ModelVersion(triton_model *model, uint64_t *version);
triton_error *TRITONBACKEND_ModelRepository(triton_model *model, int *kind, const char **folder);
triton_error *TRITONBACKEND_ModelConfig(triton_model *model, uint32_t version,
                                        triton_message **config);
triton_error *TRITONBACKEND_ModelAutoCompleteConfig(triton_model *model, bool *is_wanted);
triton_error *TRITONBACKEND_ModelSetConfig(triton_model *model, uint32_t version,
                                           triton_message *config);
triton_error *TRITONBACKEND_ModelState(triton_model *model, void **state);
triton_error *TRITONBACKEND_ModelSetState(triton_model *model, void *state);

triton_error *TRITONBACKEND_ModelInstanceName(triton_instance *instance, const char **name);
triton_error *TRITONBACKEND_ModelInstanceKind(triton_instance *instance, triton_kind *kind);
triton_error *TRITONBACKEND_ModelInstanceDeviceId(triton_instance *instance, int32_t *gpu);
triton_error *TRITONBACKEND_ModelInstanceModel(triton_instance *instance, triton_model **model);
triton_error *TRITONBACKEND_ModelInstanceState(triton_instance *instance, void **state);
triton_error *TRITONBACKEND_ModelInstanceSetState(triton_instance *instance, void *state);
triton_error *TRITONBACKEND_ModelInstanceReportStatistics(triton_instance *instance,
                                                          triton_request *request, bool succeeded,
                                                          uint64_t start, uint64_t compute_start,
                                                          uint64_t compute_end, uint64_t end);
triton_error *TRITONBACKEND_ModelInstanceReportBatchStatistics(triton_instance *instance,
                                                               uint64_t samples, uint64_t start,
                                                               uint64_t compute_start,
                                                               uint64_t compute_end, uint64_t end);

triton_error *TRITONBACKEND_RequestInput(triton_request *request, const char *name,
                                         triton_input **input);
triton_error *TRITONBACKEND_RequestOutputCount(triton_request *request, uint32_t *count);
triton_error *TRITONBACKEND_RequestOutputName(triton_request *request, uint32_t index,
                                              const char **name);
triton_error *TRITONBACKEND_RequestRelease(triton_request *request, uint32_t flags);
triton_error *TRITONBACKEND_InputProperties(triton_input *input, const char **name,
                                            triton_dtype *dtype, const int64_t **shape,
                                            uint32_t *ndim, uint64_t *bytes, uint32_t *buffers);
triton_error *TRITONBACKEND_InputBuffer(triton_input *input, uint32_t index, const void **data,
                                        uint64_t *bytes, triton_memory *memory, int64_t *gpu);

triton_error *TRITONBACKEND_ResponseNew(triton_response **response, triton_request *request);
triton_error *TRITONBACKEND_ResponseDelete(triton_response *response);
triton_error *TRITONBACKEND_ResponseOutput(triton_response *response, triton_output **output,
                                           const char *name, triton_dtype dtype,
                                           const int64_t *shape, uint32_t ndim);
triton_error *TRITONBACKEND_OutputBuffer(triton_output *output, void **data, uint64_t bytes,
                                         triton_memory *memory, int64_t *gpu);
triton_error *TRITONBACKEND_ResponseSend(triton_response *response, uint32_t flags,
                                         triton_error *error);
