/* The pixels that a filter reads, and how its results become elements. Every element type that
 * filters take is exact as a float, so the general paths compute in floats. */
#ifndef PEL_OPS_FILTER_WINDOW_MATH_H
#define PEL_OPS_FILTER_WINDOW_MATH_H

#include "ops/border_math.h"
#include "ops/element_math.h"
#include "ops/op.h"

/* A source with its parent and border, and the window that slides over it. Columns are counted in
 * elements unless they are called pixels. */
typedef struct pel_window {
    const uint8_t *origin; /* the parent's first pixel */
    size_t pitch;
    int32_t parent_width, parent_height;
    pel_rect view; /* within the parent */
    pel_type type;
    int32_t element_size, channels;
    int32_t width, height; /* of the window */
    int32_t left, top;     /* its pixels before the one being computed */
    pel_border_mode mode;
    int32_t layers;    /* images that follow each other in memory, here and in the destinations */
    float constant[4]; /* as the type holds it */
} pel_window;

PEL_INLINE int32_t pel_window_columns(const pel_window *window) {
    return window->view.width * window->channels;
}

PEL_INLINE void pel_window_make_square(pel_window *window, int32_t radius) {
    window->left = window->top = radius;
    window->width = window->height = 2 * radius + 1;
}

/* OpenCV rounds differently in the elements that its vectors of `lanes` leave at a row's end. This
 * is the first of them, placed by the parent's row so that tiles agree with the whole. */
PEL_INLINE int32_t pel_window_tail(const pel_window *window, int32_t lanes) {
    return window->parent_width * window->channels / lanes * lanes -
           window->view.x * window->channels;
}

PEL_INLINE float pel_element_get(const void *row, int64_t column, pel_type type) {
    if (type == PEL_TYPE_U8)
        return ((const uint8_t *)row)[column];
    if (type == PEL_TYPE_U16)
        return ((const uint16_t *)row)[column];
    if (type == PEL_TYPE_S16)
        return ((const int16_t *)row)[column];
    return ((const float *)row)[column];
}

PEL_INLINE void pel_element_set(void *row, int64_t column, pel_type type, float value) {
    if (type == PEL_TYPE_U8)
        ((uint8_t *)row)[column] = (uint8_t)pel_element_bits(value, PEL_TYPE_U8);
    else if (type == PEL_TYPE_U16)
        ((uint16_t *)row)[column] = (uint16_t)pel_element_bits(value, PEL_TYPE_U16);
    else if (type == PEL_TYPE_S16)
        ((uint16_t *)row)[column] = (uint16_t)pel_element_bits(value, PEL_TYPE_S16);
    else
        ((float *)row)[column] = value;
}

/* The parent's row that stands at the view's row `y`, or NULL for one of the constant. */
PEL_INLINE const uint8_t *pel_window_row(const pel_window *window, int32_t y) {
    const int32_t row = pel_border_index(window->view.y + y, window->parent_height, window->mode);
    return row == PEL_BORDER_OUTSIDE ? NULL : window->origin + (size_t)row * window->pitch;
}

/* Which of a parent row's elements stands at a column of the view. */
typedef struct pel_window_column {
    int32_t index; /* or PEL_BORDER_OUTSIDE */
    float constant;
} pel_window_column;

PEL_INLINE pel_window_column pel_window_locate(const pel_window *window, int32_t pixel,
                                               int32_t channel) {
    const int32_t x = pel_border_index(window->view.x + pixel, window->parent_width, window->mode);
    /* Indexing by a variable would move a kernel's copy of the window out of its registers. */
    const float *values = window->constant;
    const float constant =
        channel < 2 ? (channel ? values[1] : values[0]) : (channel == 2 ? values[2] : values[3]);
    const pel_window_column column = {x == PEL_BORDER_OUTSIDE ? x : x * window->channels + channel,
                                      constant};
    return column;
}

PEL_INLINE float pel_window_read(const pel_window *window, const uint8_t *row,
                                 pel_window_column column) {
    if (!row || column.index == PEL_BORDER_OUTSIDE)
        return column.constant;
    return pel_element_get(row, column.index, window->type);
}

#endif
