/* The XML in which S3 and Google Cloud Storage list objects and refuse requests. */
#pragma once

#include "storage/remote/services/service.h"

hr_error *hr_read_xml_page(const char *url, const hr_reply *reply, hr_bytes body, hr_page *page);
/* Takes what it can from the headers and the body, which need not be XML. */
hr_refusal hr_read_refusal(const hr_reply *reply, hr_bytes body);
