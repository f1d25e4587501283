"""The machine and the program round isopel: cards, cores, idle threads, and PyTorch's state."""

import contextlib
import ctypes.util
import os
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_same, jpeg_bytes, random_image, random_photo

import isopel

# The driver then uses PTX alone, and may not compile it.
NO_CODE = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}


def run(*command, **environment):
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def python(code, **environment):
    done = run(sys.executable, "-c", code, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_card_with_no_code_in_python(gpu):
    code = """
import isopel, numpy
print(isopel.Queue().device, isopel.resize(numpy.ones((4, 4), "u1"), 2, device="auto").device)
try:
    isopel.Queue("cuda")
except isopel.DeviceError as error:
    print(error)
"""
    automatic, message = python(code, **NO_CODE).splitlines()
    card = isopel.devices()[1]
    assert automatic == "cpu cpu"
    assert card["name"] in message
    assert "CUDAARCHS={}{}".format(*card["capability"]) in message


def test_a_card_with_no_code_in_the_command(gpu, command, rng, tmp_path):
    source, result = tmp_path / "in.jpg", tmp_path / "out.png"
    source.write_bytes(jpeg_bytes(random_photo(rng, 40, 30)))
    refused = run(command, "convert", source, "-o", result, "--device", "cuda", **NO_CODE)
    assert refused.returncode != 0
    assert "no code for GPU 0" in refused.stderr
    assert run(command, "convert", source, "-o", result, **NO_CODE).returncode == 0
    assert_same(isopel.decode(result, "cpu"), isopel.decode(source, "cpu"))


BOUND_BY_OPENMP = """
import ctypes, os
{first}
given = os.sched_getaffinity(0)
ctypes.CDLL("libgomp.so.1")
assert len(os.sched_getaffinity(0)) == 1
import isopel, numpy
earlier = set(os.listdir("/proc/self/task"))
isopel.box_blur(numpy.ones((1000, 1000), "u1"), 3)
for thread in set(os.listdir("/proc/self/task")) - earlier:
    assert os.sched_getaffinity(int(thread)) == given
print(isopel.Queue.default("cpu").threads)
"""


@pytest.mark.skipif(not ctypes.util.find_library("gomp"), reason="needs libgomp")
def test_openmp_binding_leaves_all_cores_but_a_mask_counts():
    threads = python(BOUND_BY_OPENMP.format(first=""), OMP_PROC_BIND="true")
    assert int(threads) == isopel.Queue("cpu").threads
    masked = "os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])"
    assert python(BOUND_BY_OPENMP.format(first=masked), OMP_PROC_BIND="true") == "1"


def test_trim_reaches_idle_threads(device, rng):
    file = jpeg_bytes(random_photo(rng, 64, 48))

    def work():
        isopel.resize(isopel.decode(file, device), 300)
        return isopel.Queue.default(device)

    def held(queue):
        return sum(queue.usage()[f"{kind}_bytes"] for kind in ("host", "pinned", "device"))

    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(work).result()
        assert held(theirs) >= 300 * 300 * 3
        isopel.trim()
        assert held(theirs) == 0
        assert pool.submit(work).result() is theirs


@pytest.fixture
def cuda_state(monkeypatch):
    """Stands in for torch.cuda, since few machines that test have a second GPU."""
    state = types.SimpleNamespace(current=7, capturing=False)

    @contextlib.contextmanager
    def device(number):
        earlier, state.current = state.current, number
        yield
        state.current = earlier

    state.device, state.current_device = device, lambda: state.current
    state._cuda_isCurrentStreamCapturing = lambda: state.capturing
    monkeypatch.setitem(sys.modules, "torch.cuda", state)
    monkeypatch.setitem(sys.modules, "torch._C", state)
    return state


def test_a_torch_device_with_no_number_is_the_current_one(gpu, cuda_state):
    class TorchDevice:
        def __str__(self):
            return "cuda"

    cuda_state.current = len(isopel.devices())
    with pytest.raises(isopel.DeviceError, match=f"there is no GPU {cuda_state.current}"):
        isopel.Queue(TorchDevice())
    assert isopel.Queue("cuda").device == "cuda:0"
    cuda_state.current = 0
    assert isopel.Queue.default(TorchDevice()).device == "cuda:0"


def test_a_tensor_on_a_gpu_that_is_not_current(gpu, cuda_state, rng):
    pixels = random_image(rng, 8, 6)
    image = isopel.Image(pixels, device=gpu)

    class TorchTensor:
        def __dlpack_device__(self):
            return image.__dlpack_device__()

        def __dlpack__(self, **options):
            if cuda_state.current != 0:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return image.__dlpack__(**options)

    assert_same(isopel.flip(TorchTensor(), "vertical"), pixels[::-1])
    assert cuda_state.current == 7


def test_lent_memory_that_is_dropped_during_a_capture_returns_after_it(gpu, cuda_state):
    queue = isopel.Queue(gpu)
    lent = isopel.Image(np.ones((64, 64), np.uint8)).to(queue).__dlpack__()
    cuda_state.capturing = True
    del lent
    queue.trim()
    assert queue.usage()["device_bytes"] >= 64 * 64
    cuda_state.capturing = False
    queue.trim()
    assert queue.usage()["device_bytes"] == 0
