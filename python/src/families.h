/* The registry: NAME.c defines py_NAME_functions. Included once for each meaning of PY_FAMILY. */
PY_FAMILY(color)
PY_FAMILY(decode)
PY_FAMILY(encode)
PY_FAMILY(filter)
PY_FAMILY(info)
PY_FAMILY(pixel)
PY_FAMILY(move)
PY_FAMILY(resize)
