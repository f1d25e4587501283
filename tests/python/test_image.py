"""Image: wrapping, views, copies between devices, and exchange with NumPy."""

import ctypes
import gc
import pickle
import weakref

import numpy as np
import PIL.Image
import pytest
from helpers import Guarded, assert_same, random_image

import isopel

TYPES = [np.uint8, np.uint16, np.int16, np.float32, np.float16]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("channels", "layout"), [(1, "gray"), (3, "rgb"), (4, "rgba")])
def test_round_trip(device, rng, dtype, channels, layout):
    pixels = random_image(rng, 7, 5, channels, dtype)
    image = isopel.Image(pixels, device=device)
    assert (image.width, image.height, image.channels) == (7, 5, channels)
    assert (image.shape, image.dtype, image.layout) == (pixels.shape, dtype, layout)
    assert (image.device.split(":")[0], image.route) == (device, None)
    assert_same(image.numpy(), pixels)
    assert_same(np.from_dlpack(image, device="cpu"), pixels)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_pitch_and_alignment(device, rng, dtype):
    pixels = random_image(rng, 9, 4, 3, dtype)
    image = isopel.Image(Guarded(rng, pixels, device, padding=5, offset=3))
    assert image.pitch == (27 + 5) * pixels.itemsize
    assert_same(image, pixels)


def test_host_memory_is_shared(rng):
    pixels = random_image(rng, 8, 6)
    image = isopel.Image(pixels[1:5, 2:7])
    for array in image.numpy(), np.asarray(image), np.from_dlpack(image):
        assert np.shares_memory(array, pixels)
        assert_same(array, pixels[1:5, 2:7])
    assert not np.shares_memory(np.array(image), pixels)
    assert not np.shares_memory(np.from_dlpack(image, copy=True), pixels)


@pytest.mark.parametrize(
    "twist",
    [
        lambda a: a[..., ::-1],
        lambda a: a[::-1],
        lambda a: a[:, ::2],
        lambda a: a[..., 1],
        lambda a: a.transpose(1, 0, 2),
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
        np.asfortranarray,
    ],
)
def test_host_arrays_at_any_strides(rng, twist):
    pixels = twist(random_image(rng, 8, 6, 3, np.uint16))
    assert_same(isopel.Image(pixels), pixels)


def test_pillow_image(rng):
    pixels = random_image(rng, 8, 6)
    assert_same(isopel.Image(PIL.Image.fromarray(pixels)), pixels)
    for mode in "P", "CMYK", "HSV":
        with pytest.raises(ValueError, match=f"mode '{mode}'"):
            isopel.Image(PIL.Image.fromarray(pixels).convert(mode))


def test_read_only_stays_so(rng):
    pixels = random_image(rng, 4, 4)
    pixels.flags.writeable = False
    view = isopel.Image(pixels)[1:]
    assert not view.numpy().flags.writeable
    assert not np.from_dlpack(view).flags.writeable


def test_views(device, rng):
    pixels = random_image(rng, 20, 10)
    image = isopel.Image(pixels, "bgr", device)
    assert_same(image.view((3, 2, 5, 4)), pixels[2:6, 3:8])
    assert_same(image[2:-1, :7][1:], pixels[3:-1, :7])
    assert image[1:].layout == "bgr"
    with pytest.raises(ValueError, match="20"):
        image.view((18, 0, 5, 5))
    for key in 3, np.s_[::2], np.s_[:, :, 0]:
        with pytest.raises(TypeError, match="y0:y1"):
            image[key]


def test_a_view_keeps_its_memory(device, rng):
    pixels = random_image(rng, 64, 64)
    view = isopel.Image(pixels).to(device, copy=True)[8:40, 8:40]
    other = isopel.Image(np.zeros_like(pixels)).to(device, copy=True)
    assert_same(view, pixels[8:40, 8:40])
    assert not other.numpy().any()


def test_lender_lives_exactly_as_long_as_needed():
    pixels = np.zeros((4, 4), np.uint8)
    alive = weakref.ref(pixels)
    image = isopel.Image(pixels)
    consumer, unused_capsule = np.from_dlpack(image), image.__dlpack__()
    del pixels, image
    gc.collect()
    assert alive() is not None
    del consumer, unused_capsule
    assert alive() is None


def test_to_copies_only_when_it_must(device, rng):
    image = isopel.Image(random_image(rng, 4, 4), device=device)
    assert image.to(device) is image
    assert image.to(device, copy=True) is not image


def test_pickle(device, rng):
    image = isopel.Image(random_image(rng, 5, 4), "lab", device)[1:]
    loaded = pickle.loads(pickle.dumps(image))
    assert (loaded.layout, loaded.device) == ("lab", image.device)
    assert_same(loaded, image)


def test_gpu_memory_is_no_host_buffer(gpu, rng):
    image = isopel.Image(random_image(rng, 4, 4), device=gpu)
    with pytest.raises(BufferError, match="GPU"):
        memoryview(image)
    interface = image[1:, :2].__cuda_array_interface__
    assert interface["data"][0] == image.__cuda_array_interface__["data"][0] + 12
    assert [interface[key] for key in ("shape", "strides", "typestr")] == [
        (3, 2, 3),
        (12, 3, 1),
        "|u1",
    ]
    assert not hasattr(image.to("cpu"), "__cuda_array_interface__")
    with pytest.raises(BufferError, match="copy"):
        image.__dlpack__(dl_device=(1, 0), copy=False)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.zeros((4, 4)),), TypeError, "float64"),
        ((np.zeros((4, 4), ">u2"),), TypeError, ">u2"),
        ((np.zeros((3, 8, 8), np.uint8),), ValueError, r"\(3, 8, 8\)"),
        ((np.zeros((0, 8), np.uint8),), ValueError, r"\(0, 8\)"),
        ((np.zeros((1,) * 6, np.uint8),), ValueError, "6 axes"),
        (("photo.jpg",), TypeError, "str"),
        ((np.zeros((4, 4), np.uint8), "rgb"), ValueError, "1 channels"),
        ((np.zeros((4, 4), np.uint8), "grey"), ValueError, "'gray'"),
        ((np.zeros((4, 4), np.uint8), None, "gpu"), ValueError, "cuda"),
        ((np.zeros((4, 4), np.uint8), None, "cuda:99"), isopel.DeviceError, "99"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        isopel.Image(*arguments)


def test_int32_goes_in_and_out(device, rng):
    labels = rng.integers(-(2**31), 2**31, (5, 7), np.int32)
    image = isopel.Image(labels[:, ::-1], device=device)
    assert image.dtype == np.int32
    assert_same(image, labels[:, ::-1])
    assert_same(np.from_dlpack(image, device="cpu"), labels[:, ::-1])


class Relabelled:
    """Lends a two-byte array through DLPack under another type code."""

    def __init__(self, array, code):
        self.array, self.code = array, code
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        code = ctypes.c_uint8.from_address(address + 20)
        self.earlier_code, code.value = code.value, self.code
        return capsule


def test_bfloat16_travels_by_dlpack(device, rng):
    unsigned, bfloat = 1, 4
    bits = rng.integers(0, 2**16, (5, 7), np.uint16)
    image = isopel.Image(Relabelled(bits, bfloat), device=device)
    assert image.dtype == "bfloat16"
    with pytest.raises(TypeError, match="NumPy has no bfloat16"):
        np.asarray(image)
    back = Relabelled(image, unsigned)
    assert_same(isopel.Image(back), bits)
    assert back.earlier_code == bfloat
