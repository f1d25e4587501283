/* Medians by networks of minima and maxima. Each line of the window is sorted once for all the
 * windows that hold it. Sorting across those lines then leaves the median on one of the three
 * middle diagonals (Kolte, Smith and Su, "A fast median filter using AltiVec"), and the compiler
 * drops the comparisons that do not lead there.
 *
 * Include this once for each type, with MEDIAN_VALUE, MEDIAN_NAME(name), MEDIAN_MIN and MEDIAN_MAX
 * defined. `size` is a constant in every call. */
#ifdef PEL_DEVICE
#define MEDIAN_INLINE PEL_DEVICE
#else
#define MEDIAN_INLINE PEL_INLINE
#endif

MEDIAN_INLINE void MEDIAN_NAME(order)(MEDIAN_VALUE *low, MEDIAN_VALUE *high) {
    const MEDIAN_VALUE a = *low, b = *high;
    *low = MEDIAN_MIN(a, b);
    *high = MEDIAN_MAX(a, b);
}

/* Three to five values, `step` apart. */
MEDIAN_INLINE void MEDIAN_NAME(sort)(MEDIAN_VALUE *values, int size, int step) {
#define ORDER(a, b) MEDIAN_NAME(order)(&values[(a)*step], &values[(b)*step])
    if (size == 3) {
        ORDER(0, 1), ORDER(1, 2), ORDER(0, 1);
    } else if (size == 4) {
        ORDER(0, 1), ORDER(2, 3), ORDER(0, 2), ORDER(1, 3), ORDER(1, 2);
    } else {
        ORDER(0, 3), ORDER(1, 4), ORDER(0, 2), ORDER(1, 3), ORDER(0, 1);
        ORDER(2, 4), ORDER(1, 2), ORDER(3, 4), ORDER(2, 3);
    }
#undef ORDER
}

/* `lines` holds `size` sorted lines one after another, and is overwritten. */
MEDIAN_INLINE MEDIAN_VALUE MEDIAN_NAME(select)(MEDIAN_VALUE *lines, int size) {
    MEDIAN_NAME(sort)(lines, size, size);
    MEDIAN_NAME(sort)(lines + 1, size, size);
    MEDIAN_NAME(sort)(lines + 2, size, size);
    if (size == 3) {
        MEDIAN_NAME(sort)(lines + 2, 3, 2);
        return lines[4];
    }
    MEDIAN_NAME(sort)(lines + 3, 5, 5);
    MEDIAN_NAME(sort)(lines + 4, 5, 5);
    MEDIAN_NAME(sort)(lines + 3, 4, 4);
    MEDIAN_NAME(sort)(lines + 4, 5, 4);
    MEDIAN_NAME(sort)(lines + 9, 4, 4);
    MEDIAN_NAME(sort)(lines + 9, 3, 3);
    return lines[12];
}

#undef MEDIAN_VALUE
#undef MEDIAN_NAME
#undef MEDIAN_MIN
#undef MEDIAN_MAX
