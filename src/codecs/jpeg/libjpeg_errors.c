#include "codecs/jpeg/libjpeg_errors.h"

#include <jerror.h>

static void escape(j_common_ptr codec) {
    pel_libjpeg_errors *errors = (pel_libjpeg_errors *)codec->err;
    errors->status =
        errors->manager.msg_code == JERR_OUT_OF_MEMORY ? PEL_ERROR_MEMORY : PEL_ERROR_DATA;
    errors->manager.format_message(codec, errors->message);
    longjmp(errors->escape, 1);
}

static void keep_first_warning(j_common_ptr codec, int level) {
    pel_libjpeg_errors *errors = (pel_libjpeg_errors *)codec->err;
    if (level >= 0 || errors->status != PEL_OK)
        return; /* levels from 0 up are traces */
    errors->status = PEL_WARNING;
    errors->manager.format_message(codec, errors->message);
}

struct jpeg_error_mgr *pel_libjpeg_errors_init(pel_libjpeg_errors *errors) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = escape;
    errors->manager.emit_message = keep_first_warning;
    errors->status = PEL_OK;
    return &errors->manager;
}

pel_status pel_libjpeg_status(const pel_libjpeg_errors *errors) {
    return errors->status == PEL_OK ? PEL_OK : pel_fail(errors->status, "%s", errors->message);
}
