/* An operation's options, read and written through its table of parameters. */
#include "ops/item.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CHOICES = 32 };

size_t pel_parameter_length(const pel_parameter *parameter) {
    switch (parameter->form) {
    case PEL_FORM_SINGLE:
        return 1;
    case PEL_FORM_SIZE:
    case PEL_FORM_PAIR:
        return 2;
    case PEL_FORM_COLOR:
        return 3;
    case PEL_FORM_AFFINE:
        return 6;
    case PEL_FORM_CORNERS:
        return 8;
    case PEL_FORM_HOMOGRAPHY:
        return 9;
    default:
        return 4;
    }
}

static bool is_choice(const pel_parameter *parameter) {
    return parameter->kind >= PEL_PARAMETER_CHOICE && parameter->kind <= PEL_PARAMETER_LIKE;
}

/* Whether the parameter takes that value or not. */
static const char *name_of(const pel_parameter *parameter, unsigned value) {
    switch (parameter->kind) {
    case PEL_PARAMETER_CHOICE:
        return value < parameter->choice_count ? parameter->choices[value] : NULL;
    case PEL_PARAMETER_TYPE:
        return pel_type_size(value) ? pel_type_name(value) : NULL;
    case PEL_PARAMETER_LAYOUT:
        return pel_layout_channels(value) ? pel_layout_name(value) : NULL;
    case PEL_PARAMETER_LIKE:
        return pel_like_name(value);
    default:
        return NULL;
    }
}

const char *pel_parameter_choice(const pel_parameter *parameter, unsigned value) {
    if (value >= MOST_CHOICES || (parameter->allowed && !(parameter->allowed & PEL_BIT(value))))
        return NULL;
    return name_of(parameter, value);
}

static double load(const pel_parameter *parameter, const void *options, size_t index) {
    const void *field = (const uint8_t *)options + parameter->offset;
    switch (parameter->kind) {
    case PEL_PARAMETER_FLAG:
        return ((const bool *)field)[index];
    case PEL_PARAMETER_FLOAT:
        return ((const float *)field)[index];
    case PEL_PARAMETER_DOUBLE:
        return ((const double *)field)[index];
    default:
        return ((const int32_t *)field)[index];
    }
}

static void store(const pel_parameter *parameter, void *options, size_t index, double value) {
    void *field = (uint8_t *)options + parameter->offset;
    if (parameter->kind == PEL_PARAMETER_FLAG)
        ((bool *)field)[index] = value != 0;
    else if (parameter->kind == PEL_PARAMETER_FLOAT)
        ((float *)field)[index] = (float)value;
    else if (parameter->kind == PEL_PARAMETER_DOUBLE)
        ((double *)field)[index] = value;
    else
        ((int32_t *)field)[index] = (int32_t)value;
}

typedef struct phrase {
    char text[256];
    size_t length;
} phrase;

static void add(phrase *to, const char *before, const char *words) {
    if (to->length < sizeof to->text)
        to->length += (size_t)snprintf(to->text + to->length, sizeof to->text - to->length, "%s%s",
                                       before, words);
}

static void add_number(phrase *to, const char *before, double value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.10g", value);
    add(to, before, isnan(value) ? "NaN" : digits);
}

static phrase describe_values(const pel_parameter *parameter, const double *values, size_t count) {
    static const char *const edges[] = {"left", "top", "right", "bottom"};
    phrase result = {0};
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "" : parameter->form == PEL_FORM_SIZE ? "x" : ", ";
        const char *name = is_choice(parameter) && values[i] >= 0 && values[i] < MOST_CHOICES
                               ? name_of(parameter, (unsigned)values[i])
                               : NULL;
        if (name)
            add(&result, before, name);
        else
            add_number(&result, before, values[i]);
        if (parameter->form == PEL_FORM_MARGINS && count == PEL_COUNT(edges))
            add(&result, " ", edges[i]);
    }
    return result;
}

static phrase advise(const pel_parameter *parameter) {
    phrase result = {0};
    if (parameter->advice) {
        add(&result, "", parameter->advice);
    } else if (is_choice(parameter)) {
        for (unsigned value = 0; value < MOST_CHOICES; value++)
            if (pel_parameter_choice(parameter, value))
                add(&result, result.length ? ", " : "use one of ", name_of(parameter, value));
    } else if (parameter->minimum <= -FLT_MAX) {
        add(&result, "", isinf(parameter->minimum) ? "give a number" : "give a finite number");
    } else {
        add_number(&result, "use ", parameter->minimum);
        add_number(&result, " to ", parameter->maximum);
    }
    return result;
}

static pel_status refuse(const pel_parameter *parameter, const char *prefix, const char *name,
                         const double *values, size_t count, const char *advice) {
    const phrase given = describe_values(parameter, values, count), usual = advise(parameter);
    return pel_fail(PEL_ERROR_ARGUMENT, "%s%s is %s: %s", prefix, name, given.text,
                    advice ? advice : usual.text);
}

static const char *count_advice(const pel_parameter *parameter, size_t count) {
    const pel_parameter_form form = parameter->form;
    const size_t length = pel_parameter_length(parameter);
    const bool may_be_fewer =
        pel_parameter_has_rows(parameter)
            ? form == PEL_FORM_HOMOGRAPHY && count == length - 1
            : form >= PEL_FORM_CHANNELS || (count == 1 && form != PEL_FORM_RECT);
    if (count == length || (count > 0 && count < length && may_be_fewer))
        return NULL;
    static const char *const advice[] = {
        [PEL_FORM_SINGLE] = "give one",
        [PEL_FORM_SIZE] = "give the width and the height, or one number for both",
        [PEL_FORM_PAIR] = "give x and y, or one number for both",
        [PEL_FORM_RECT] = "give x, y, width and height",
        [PEL_FORM_MARGINS] = "give left, top, right and bottom, or one number for all",
        [PEL_FORM_COLOR] = "give red, green and blue, or one gray",
        [PEL_FORM_CHANNELS] = "give one for each channel, or one for all",
        [PEL_FORM_BORDER_VALUE] = "give one for each channel, or one for all",
        [PEL_FORM_OUTPUTS] = "name at least one, and each at most once",
        [PEL_FORM_AFFINE] = "give 2 rows of 3",
        [PEL_FORM_HOMOGRAPHY] = "give 3 rows of 3",
        [PEL_FORM_CORNERS] = "give x and y of 4 points",
    };
    return advice[form];
}

static pel_status check_given(const pel_parameter *parameter, const double *values, size_t count) {
    const bool whole = parameter->kind == PEL_PARAMETER_INTEGER || is_choice(parameter);
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        if (whole && !(value >= INT32_MIN && value <= INT32_MAX && value == (int32_t)value))
            return refuse(parameter, "", parameter->name, values, count,
                          "give whole numbers that fit 32 bits");
        if (value == 0 && (parameter->refuses_zero || parameter->minimum > 0))
            return refuse(parameter, "", parameter->name, values, count, NULL);
        if (parameter->form == PEL_FORM_RECT && i >= 2 && value < (parameter->takes_zero ? 0 : 1))
            return refuse(parameter, "", parameter->name, values, count,
                          "give x, y, width and height, with positive sides");
    }
    return PEL_OK;
}

static pel_border *border_around(const pel_parameter *value, const void *options) {
    return (pel_border *)((const uint8_t *)options + value->offset - offsetof(pel_border, value));
}

pel_status pel_parameter_set(const pel_parameter *parameter, void *options, const double *values,
                             size_t count) {
    if (parameter->kind == PEL_PARAMETER_MATRIX)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is a matrix: set its fields", parameter->name);
    const char *miscounted = count_advice(parameter, count);
    if (miscounted)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s has %zu values: %s", parameter->name, count,
                        miscounted);
    PEL_TRY(check_given(parameter, values, count));
    if (parameter->form == PEL_FORM_BORDER_VALUE) {
        pel_border *border = border_around(parameter, options);
        if (border->mode != PEL_BORDER_DEFAULT && border->mode != PEL_BORDER_CONSTANT)
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "%s is given, but only the border 'constant' has a value",
                            parameter->name);
        border->mode = PEL_BORDER_CONSTANT;
    }
    const bool for_all = count == 1 && parameter->form != PEL_FORM_OUTPUTS;
    const double omitted = parameter->form == PEL_FORM_HOMOGRAPHY;
    for (size_t i = 0; i < pel_parameter_length(parameter); i++) {
        const double value = for_all ? values[0] : i < count ? values[i] : omitted;
        /* DBL_MIN is not the zero that asks for the default, and yet is zero in every result. */
        store(parameter, options, i, value == 0 && parameter->takes_zero ? DBL_MIN : value);
    }
    return PEL_OK;
}

bool pel_parameter_get(const pel_parameter *parameter, const void *options,
                       double values[PEL_MAX_VALUES]) {
    bool is_set = false;
    for (size_t i = 0; i < PEL_MAX_VALUES; i++) {
        const bool exists =
            parameter->kind != PEL_PARAMETER_MATRIX && i < pel_parameter_length(parameter);
        const double value = exists ? load(parameter, options, i) : 0;
        is_set |= value != 0;
        values[i] = parameter->takes_zero && value == DBL_MIN ? 0 : value;
    }
    return is_set;
}

static bool is_in_range(const pel_parameter *parameter, double value) {
    if (is_choice(parameter))
        return value == 0 || pel_parameter_choice(parameter, (unsigned)(int32_t)value);
    return (value == 0 && parameter->default_text) ||
           (value >= parameter->minimum && value <= parameter->maximum);
}

static pel_status check_range(const pel_parameter *parameter, const void *options) {
    if (!is_choice(parameter) && parameter->minimum == parameter->maximum)
        return PEL_OK;
    const size_t count = pel_parameter_length(parameter);
    for (size_t i = 0; i < count; i++) {
        if (is_in_range(parameter, load(parameter, options, i)))
            continue;
        double values[PEL_MAX_VALUES];
        pel_parameter_get(parameter, options, values);
        const bool by_field =
            parameter->form == PEL_FORM_SINGLE || strcmp(parameter->name, parameter->field) == 0;
        return refuse(parameter, by_field ? "options." : "",
                      by_field ? parameter->field : parameter->name, values, count, NULL);
    }
    return PEL_OK;
}

static pel_status check_reserved(const pel_operation *operation, const void *options) {
    const size_t words = operation->implementation->reserved_words;
    const uint64_t *end = (const uint64_t *)((const uint8_t *)options + operation->options_size);
    return pel_check_reserved(end - words, words);
}

pel_status pel_check_parameters(const pel_operation *operation, const void *options,
                                uint32_t which) {
    for (; which; which &= which - 1)
        PEL_TRY(check_range(&operation->parameters[__builtin_ctz(which)], options));
    return operation->implementation->check ? operation->implementation->check(options) : PEL_OK;
}

bool pel_find_varying(const pel_operation *operation, const void *options, size_t count,
                      uint32_t *which) {
    typedef uint64_t __attribute__((may_alias)) word;
    const word *first = options;
    const size_t words = operation->options_size / sizeof(word);
    word changes[PEL_MAX_OPTIONS_SIZE / sizeof(word)] = {0};
    for (size_t i = 0; i < words; i++)
        for (size_t item = 1; item < count; item++)
            changes[i] |= first[i] ^ first[item * words + i];
    *which = 0;
    for (size_t i = 0; i < operation->parameter_count; i++) {
        const pel_parameter *parameter = &operation->parameters[i];
        const size_t size_of_value = parameter->kind == PEL_PARAMETER_FLAG     ? sizeof(bool)
                                     : parameter->kind == PEL_PARAMETER_DOUBLE ? sizeof(double)
                                                                               : sizeof(int32_t);
        if (memcmp((const uint8_t *)changes + parameter->offset, pel_default_options,
                   pel_parameter_length(parameter) * size_of_value) != 0)
            *which |= PEL_BIT(i);
    }
    return pel_operation_check(operation, first) >= 0 && check_reserved(operation, changes) >= 0;
}

pel_status pel_operation_check(const pel_operation *operation, const void *options) {
    if (!operation)
        return pel_fail(PEL_ERROR_ARGUMENT, "operation is NULL: use pel_operation_find()");
    options = options ? options : pel_default_options;
    PEL_TRY(check_reserved(operation, options));
    return pel_check_parameters(operation, options, PEL_BIT(operation->parameter_count) - 1);
}
