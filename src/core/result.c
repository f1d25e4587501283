#include "core/result.h"

#include <stdio.h>
#include <string.h>

void pel_result_set(pel_result *result, pel_status status, pel_route route) {
    result->status = status;
    result->route = status < 0 ? PEL_ROUTE_NONE : route;
    memset(result->reserved, 0, sizeof result->reserved);
    result->message[0] = '\0';
    if (status == PEL_OK)
        return;
    /* A message ends with the cause, so one that is too long loses its beginning. */
    const char *message = pel_last_error();
    const size_t length = strlen(message), room = sizeof result->message - sizeof "...";
    const bool cut = length > room;
    (void)snprintf(result->message, sizeof result->message, "%s%s", cut ? "..." : "",
                   cut ? message + length - room : message);
}

pel_status pel_results_fail(pel_result *results, size_t count, pel_status status) {
    for (size_t i = 0; results && i < count; i++)
        pel_result_set(&results[i], status, PEL_ROUTE_NONE);
    return status;
}

pel_status pel_results_summarize(const pel_result *results, size_t count) {
    const pel_result *worst = NULL;
    for (size_t i = 0; i < count && !(worst && worst->status < 0); i++)
        if (results[i].status < 0 || (!worst && results[i].status != PEL_OK))
            worst = &results[i];
    if (!worst)
        return PEL_OK;
    if (count == 1)
        return pel_fail(worst->status, "%s", worst->message);
    return pel_fail(worst->status, "item %zu: %s", (size_t)(worst - results), worst->message);
}
