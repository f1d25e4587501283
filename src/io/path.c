#include "io/path.h"

#include "core/result.h"

#include <errno.h>
#include <string.h>

pel_status pel_blame_path(const char *path, pel_status status) {
    return status == PEL_OK || !path ? status : pel_fail(status, "%s: %s", path, pel_last_error());
}

void pel_blame_result(const char *path, pel_result *result) {
    if (result->status == PEL_OK)
        return;
    pel_set_last_error("%s", result->message);
    pel_result_set(result, pel_blame_path(path, result->status), result->route);
}

pel_status pel_fail_errno(const char *path, const char *action) {
    const int cause = errno;
    char text[128];
    pel_set_last_error("cannot %s: %s", action, strerror_r(cause, text, sizeof text));
    return pel_blame_path(path, cause == ENOMEM ? PEL_ERROR_MEMORY : PEL_ERROR_FILE);
}
