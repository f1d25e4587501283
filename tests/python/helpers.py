"""Inputs and checks that the Python tests share."""

import ctypes
import io

import numpy as np
import PIL.Image

import isopel


def emulated():
    """Whether "cuda" is the emulator, which runs kernels slowly on the host."""
    return any("emulat" in device["name"].lower() for device in isopel.devices())


def image_shape(width, height, channels):
    return (height, width) if channels == 1 else (height, width, channels)


def random_image(rng, width, height, channels=3, dtype=np.uint8):
    """Noise over the type's whole range, or over 0 to 1 for floats."""
    shape = image_shape(width, height, channels)
    if np.issubdtype(dtype, np.floating):
        return rng.random(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def random_sizes(rng, count):
    """(width, height) pairs: tiny, longer than a warp's share of a row, and squarish, in turn."""
    limits = ((5, 5), (1200, 6), (80, 40))
    return [tuple(rng.integers(1, limits[index % 3]).tolist()) for index in range(count)]


def random_photo(rng, width, height, channels=3):
    """Smooth waves and a little noise, which compress as a photo does."""
    y, x = np.mgrid[:height, :width, :1][:2]
    across, down, phase = rng.uniform(-0.1, 0.1, (3, channels))
    waves = 128 + 100 * np.sin(across * x + down * y + 30 * phase) + rng.normal(0, 6, x.shape)
    return waves.clip(0, 255).astype(np.uint8).reshape(image_shape(width, height, channels))


def jpeg_bytes(pixels, orientation=None, **options):
    """A JPEG written by Pillow, with its save() options."""
    if orientation:
        options["exif"] = PIL.Image.Exif()
        options["exif"][0x0112] = orientation
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "JPEG", **options)
    return file.getvalue()


def assert_same(actual, expected, context=""):
    """The same shape, type and values. Either may be an isopel array, on any device."""
    np.testing.assert_array_equal(
        np.asarray(actual), np.asarray(expected), err_msg=str(context), strict=True
    )


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("axes", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Guarded:
    """A DLPack array on either device, at a random pitch and alignment, amid guard bytes.

    Pass it as a source or as `out`. numpy() checks the guard bytes and gives the pixels.
    `padding` and `offset` are in elements; `packed` leaves no gaps, as a tensor needs.
    """

    GUARD = 256

    def __init__(self, rng, pixels, device, padding=None, offset=None, packed=False):
        pixels = np.ascontiguousarray(pixels)
        self.shape, self.dtype = pixels.shape, pixels.dtype
        padding = 0 if packed else int(rng.integers(20)) if padding is None else padding
        offset = int(rng.integers(16)) if offset is None else offset
        self.strides = [int(np.prod(self.shape[axis + 1 :])) for axis in range(pixels.ndim)]
        self.strides[0] += padding
        self.start = self.GUARD + offset * pixels.itemsize
        size = self.start + self.shape[0] * self.strides[0] * pixels.itemsize + self.GUARD
        self.before = rng.integers(0, 256, (1, size), np.uint8)
        self._window(self.before)[...] = pixels
        self.memory = isopel.Image(self.before).to(device, copy=True)

    @classmethod
    def like(cls, rng, expected, device, **placement):
        """Room for a result shaped like `expected`, holding noise."""
        noise = np.frombuffer(rng.bytes(expected.nbytes), expected.dtype).reshape(expected.shape)
        return cls(rng, noise, device, **placement)

    def _window(self, memory):
        strides = [stride * self.dtype.itemsize for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, memory, self.start, strides)

    def numpy(self):
        after = self.memory.numpy().copy()
        pixels = self._window(after).copy()
        self._window(after)[...] = self._window(self.before)
        damaged = np.flatnonzero(after != self.before) - self.start
        assert damaged.size == 0, f"guard bytes were overwritten, at offsets {damaged[:8]}"
        return pixels

    def __array__(self, dtype=None, copy=None):
        return self.numpy()

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, stream=None):
        capsule = self.memory.__dlpack__(stream=stream)
        tensor = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
        tensor.axes, tensor.byte_offset = len(self.shape), self.start
        tensor.code, tensor.bits = "iuf".index(self.dtype.kind), 8 * self.dtype.itemsize
        for axis, (length, stride) in enumerate(zip(self.shape, self.strides, strict=True)):
            tensor.shape[axis], tensor.strides[axis] = length, stride
        return capsule
