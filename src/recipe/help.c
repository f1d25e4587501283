/* A step's synopsis and help, from its row. */
#include "recipe/recipe.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct line {
    char *text;
    size_t size;
} line;

PEL_PRINTF(2, 3) static void append(line out, const char *format, ...) {
    const size_t used = strlen(out.text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(out.text + used, out.size - used, format, arguments);
    va_end(arguments);
}

static void append_name(line out, const char *name, bool capitals) {
    for (; *name; name++)
        append(out, "%c", *name == '_' ? '-' : capitals ? toupper(*name) : *name);
}

static void append_placeholder(line out, const pel_parameter *parameter) {
    if (parameter->form == PEL_FORM_SIZE || parameter->form == PEL_FORM_RECT)
        append(out, parameter->form == PEL_FORM_SIZE ? "WxH" : "WxH+X+Y");
    else
        append_name(out, parameter->name, parameter->kind != PEL_PARAMETER_FLAG);
}

static bool is_default(pel_position position, const char *name) {
    const char *usual = position.preset ? position.preset : position.parameter->default_text;
    if (!position.optional || !usual)
        return false;
    usual += *usual == '\'';
    return strcspn(usual, "']") == strlen(name) && strncmp(usual, name, strlen(name)) == 0;
}

/* " FILTER is linear (the default), nearest or cubic.". */
static void append_choices(line out, pel_position position) {
    const pel_parameter *parameter = position.parameter;
    const char *names[PEL_MAX_CHOICES];
    size_t count = 0;
    for (unsigned value = 0; value < PEL_MAX_CHOICES && parameter->kind != PEL_PARAMETER_FLAG;
         value++)
        count += (names[count] = pel_step_choice(parameter, value)) != NULL;
    if (count == 0)
        return;
    append(out, " ");
    append_placeholder(out, parameter);
    for (size_t i = 0; i < count; i++) {
        append(out, "%s%s", i == 0 ? " is " : i + 1 < count ? ", " : " or ", names[i]);
        if (pel_short_choice(names[i]) != names[i])
            append(out, " (%s)", pel_short_choice(names[i]));
        append(out, "%s%s", is_default(position, names[i]) ? " (the default)" : "",
               i + 1 == count ? "." : "");
    }
}

/* Settings and other spellings reach these, so the help need not name them for every step. */
static bool goes_unsaid(const pel_parameter *parameter) {
    static const char *const names[] = {"like",     "border", "border_value",
                                        "max_size", "width",  "height"};
    for (size_t i = 0; i < PEL_COUNT(names); i++)
        if (strcmp(parameter->name, names[i]) == 0)
            return true;
    return parameter->kind == PEL_PARAMETER_MATRIX;
}

pel_status pel_step_get_info(size_t index, pel_step_info *info) {
    if (!info)
        return pel_fail(PEL_ERROR_ARGUMENT, "info is NULL");
    const pel_operation *row = pel_step_type_at(index).row;
    *info = (pel_step_info){.name = row ? row->step : NULL};
    if (!row)
        return PEL_END;
    const line synopsis = {info->synopsis, sizeof info->synopsis};
    const line help = {info->help, sizeof info->help};
    append(help, "%s", row->step_summary ? row->step_summary : row->summary);
    uint64_t listed = 0;
    pel_position position;
    for (const char *syntax = row->step_syntax; pel_next_position(row, &syntax, &position);) {
        append(synopsis, "%s%s", position.optional ? "[" : "", listed ? ":" : "");
        append_placeholder(synopsis, position.parameter);
        append(synopsis, "%s", position.optional ? "]" : "");
        append_choices(help, position);
        listed |= UINT64_C(1) << (position.parameter - row->parameters);
        if (position.percentage)
            listed |= UINT64_C(1) << (position.percentage - row->parameters);
    }
    size_t named = 0;
    for (size_t i = 0; i < row->parameter_count; i++)
        if (!(listed >> i & 1) && !goes_unsaid(&row->parameters[i])) {
            append(help, "%s", named++ ? ", " : " By name: ");
            append_name(help, row->parameters[i].name, false);
        }
    append(help, "%s", named ? "." : "");
    if (row->equals)
        append(help, " It equals %s.", row->equals);
    return PEL_OK;
}
