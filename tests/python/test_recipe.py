"""Recipe: its text, its draws, and its pixels against the operations one by one."""

import collections
import pickle

import cv2
import numpy as np
import PIL
import PIL.Image
import pytest
from helpers import assert_same, jpeg_bytes, random_image, random_photo

import isopel
from isopel import Recipe

PILLOW = "pillow-13" if int(PIL.__version__.split(".")[0]) >= 13 else "pillow-12"

# Each has a plain twin, for a picture of at least 12x12.
STEPS = {
    "--resize 31x19:cubic": lambda a: cv2.resize(a, (31, 19), interpolation=cv2.INTER_CUBIC),
    "--resize 16x24": lambda a: cv2.resize(a, (16, 24)),
    "--crop 12x12+0+0": lambda a: a[:12, :12],
    "--flip h": lambda a: a[:, ::-1],
    "--flip v": lambda a: a[::-1],
    "--rotate 90": lambda a: np.rot90(a, -1),
    "--pad 2": lambda a: cv2.copyMakeBorder(a, 2, 2, 2, 2, cv2.BORDER_REFLECT101),
    "--blur 3": lambda a: cv2.blur(a, (3, 3)),
    "--gaussian 5:1.2": lambda a: cv2.GaussianBlur(a, (5, 5), 1.2),
    "--median 3": lambda a: cv2.medianBlur(a, 3),
}


def one_by_one(steps, image):
    for step in steps:
        image = np.ascontiguousarray(STEPS[step](image))
    return image


def test_steps_equal_opencv_whatever_fuses(device, rng):
    """Crops are views, and the last resize and flips join the tensor's call."""
    images = [random_image(rng, *rng.integers(12, 40, 2)) for _ in range(3)]
    for _ in range(25):
        steps = [str(step) for step in rng.choice(list(STEPS), rng.integers(4))]
        for image, result in zip(
            images, Recipe(" ".join(steps))(images, device=device), strict=True
        ):
            assert_same(result, one_by_one(steps, image), steps)
        steps.append(str(rng.choice(["--resize 16x24", "--crop 12x12+0+0"])))
        steps += [
            str(step) for step in rng.choice(["--flip h", "--flip v", "--blur 3"], rng.integers(3))
        ]
        tensor = Recipe(" ".join(steps) + " --tensor u8:nhwc")(images, device=device)
        assert_same(tensor, np.stack([one_by_one(steps, image) for image in images]), steps)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("fit", ["center-crop:shorter-side=20", "letterbox:cubic:fill=114"])
def test_fit_is_the_same_in_the_tensors_call_and_before_it(device, rng, fit, dtype):
    images = [random_image(rng, 37, 22, 3, dtype), random_image(rng, 15, 40, 3, dtype)]
    fitted = np.stack(Recipe(f"--fit 16x12:{fit}")(images, device=device))
    fused = Recipe(f"--fit 16x12:{fit} --tensor f32:nhwc:mean=0.5:std=1,2,4")(images, device=device)
    assert fitted.dtype == dtype
    assert_same(fused, (fitted / np.float32(np.iinfo(dtype).max) - 0.5) / np.float32([1, 2, 4]))
    if "letterbox" in fit:
        assert fitted[1, 0, 0, 0] / np.iinfo(dtype).max == 114 / 255


def test_files_and_images_mix(device, rng, tmp_path):
    pixels = random_photo(rng, 40, 30)
    file = jpeg_bytes(pixels, orientation=6)
    (tmp_path / "a.jpg").write_bytes(file)
    recipe = Recipe("--like pillow --resize 9x7:cubic --tensor u8:nhwc")
    opened = PIL.Image.open(tmp_path / "a.jpg")
    expected = [
        np.asarray(each.resize((9, 7))) for each in (opened, opened, PIL.Image.fromarray(pixels))
    ]
    assert_same(recipe([tmp_path / "a.jpg", file, pixels], device=device), np.stack(expected))
    assert recipe(file, device=device).shape == (1, 7, 9, 3)
    assert recipe(np.stack([pixels] * 2), device=device).shape == (2, 7, 9, 3)
    assert Recipe("--flip h")(file, device=device).shape == (40, 30, 3)
    assert Recipe("--like pillow")(file, device=device, upright=True, layout="gray").shape == (
        40,
        30,
    )


def test_one_recipes_tensor_feeds_another(device, rng):
    images = np.stack([random_image(rng, 6, 5), random_image(rng, 6, 5)])
    stack = Recipe("--tensor u8:nhwc")(images, device=device)
    assert_same(np.stack(Recipe("--flip v")(stack)), images[:, ::-1])


def test_results_never_share_the_callers_memory(rng):
    image = random_image(rng, 8, 8)
    before = image.copy()
    for text in ("", "--chance 0 --blur 3", "--crop 4x4+1+1"):
        Recipe(text)(image).numpy()[...] = 0
    assert_same(image, before)


def widths(text, count=2000, **options):
    """What the recipe draws, told by the width that it gives a single pixel."""
    pixel = isopel.Image(np.zeros((1, 1), np.uint8))
    return [each.shape[1] for each in Recipe(text)([pixel] * count, **options)]


def resized(*values):
    return " ".join(f"--resize {value}x1" for value in values)


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("--chance 0.3 --pad 1", {1: 0.7, 3: 0.3}),
        ("--chance 0.5 --pad 1 --chance 0.5 --pad 2", dict.fromkeys([1, 3, 5, 7], 1 / 4)),
        ("--pad 0..2", dict.fromkeys([1, 3, 5], 1 / 3)),
        ("--pad 1/2..3", {3: 1 / 2, 5: 1 / 4, 7: 1 / 4}),
        ("--resize 200..400%", {2: 1 / 4, 3: 1 / 2, 4: 1 / 4}),
        ("--chance 0.5 --pad 1/2", {1: 1 / 2, 3: 1 / 4, 5: 1 / 4}),
        ("--one-of --pad 1 --chance 0.5 --pad 2 --end", {1: 1 / 4, 3: 1 / 2, 5: 1 / 4}),
        ("--chance 0.5 --all-of --pad 1 --pad 2 --end", {1: 1 / 2, 7: 1 / 2}),
        ("--n-of 2 --pad 1 --pad 2 --pad 4 --end", dict.fromkeys([7, 11, 13], 1 / 3)),
        (f"--n-of 3 {resized(2, 3, 4)} --end", dict.fromkeys([2, 3, 4], 1 / 3)),
        ("--n-of 2:repeat --pad 0/1 --end", {1: 1 / 4, 3: 1 / 2, 5: 1 / 4}),
        ("--n-of 0..1 --pad 1 --end", {1: 1 / 2, 3: 1 / 2}),
    ],
)
def test_draws_have_their_distributions(text, shares):
    counts = collections.Counter(widths(text))
    assert {width: count / 2000 for width, count in counts.items()} == pytest.approx(
        shares, abs=0.04
    )


DRAWING = "--chance 0.5 --pad 1..9 --n-of 2:repeat --pad 10/20 --resize 100..300% --end"


def test_draws_belong_to_the_sample_and_never_change():
    drawn = widths(DRAWING, 8, seed=5)
    assert drawn == [33, 22, 52, 158, 42, 46, 47, 45]
    assert widths(DRAWING, 3, seed=5, samples=[7, 2, 2]) == [drawn[7], drawn[2], drawn[2]]
    assert widths(f"--flip h {DRAWING}", 8, seed=5) == drawn
    assert widths(DRAWING, 8, seed=5, epoch=3) != drawn
    assert widths(DRAWING, 8, seed=6) != drawn


def random_text(rng, depth=0):
    def number(low, high):
        a, b = sorted(rng.uniform(low, high, 2).tolist())
        return rng.choice([f"{a!r}", f"{a:.3e}/{b:.2f}", f"{a!r}..{b!r}"])

    words = []
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.2:
            words.append(rng.choice(["--border constant:7", "--alpha weighted", "--like=pillow"]))
        if rng.random() < 0.3:
            words.append(f"--chance {rng.random()!r}")
        if depth < 2 and rng.random() < 0.3:
            group = rng.choice(["--one-of", "--all-of", "--n-of 0..2:repeat"])
            words += [group, random_text(rng, depth + 1), "--end"]
            continue
        steps = [
            f"--gaussian=3/5:sigma={number(0.1, 3)}",
            f"--resize {rng.integers(70, 99)}..120%:Cubic/area",
        ]
        steps += [
            "--random-crop 0.7..1:0.9..1.1",
            "--flip h/v",
            "--fit 20..24x20:letterbox:fill=1,2,3",
        ]
        words.append(rng.choice(steps))
    return "".join(
        f"{word}{rng.choice([' ', chr(9), chr(10), ' # a remark' + chr(10)])}" for word in words
    )


def test_text_parses_back_to_the_same_recipe(rng):
    images = [random_image(rng, 24, 20) for _ in range(4)]
    for seed in range(60):
        recipe = Recipe(random_text(rng))
        again = Recipe(str(recipe))
        assert (again, str(again), hash(again)) == (recipe, str(recipe), hash(recipe))
        for a, b in zip(recipe(images, seed=seed), again(images, seed=seed), strict=True):
            assert_same(a, b, recipe)


def test_text_is_one_line_that_names_the_version():
    assert str(Recipe("--resize 256x --blur 3")) == "--resize 256x --blur 3"
    recipe = Recipe("\ufeff# thumbnails\r\n--resize=64x\r\n--like pillow\r\n")
    assert str(recipe) == f"--like {PILLOW} --resize 64x"
    assert recipe == Recipe("--resize 64x", like="pillow") == pickle.loads(pickle.dumps(recipe))
    assert recipe != Recipe("--resize 64x")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("resize 5x5", "'resize' stands where a step"),
        ("--swirl 3", "has no step --swirl"),
        ("--blur", "--blur needs an argument"),
        ("--blur --flip h", "--blur needs an argument"),
        ("--blur 3\0 --flip h", "null"),
        ("--end=3", "takes no argument"),
        ("--blur 3:depth=2", "--blur 3:depth=2: it has no parameter 'depth'"),
        ("--gaussian 3:1:sigma=2", "given twice"),
        ("--gaussian 3..9", "list the values"),
        ("--gaussian 3/4", "odd"),
        ("--blur 9..3", "lower end first"),
        ("--blur 3/", "missing"),
        ("--resize 5x5:like=pillow", "pillow-12"),
        ("--fit 5x5", "the mode is missing"),
        ("--fit 5x5:letterbox:shorter-side=9", "only with the centre crop"),
        ("--random-crop 0..1", "area"),
        ("--random-crop 0.5/1", "one range"),
        ("--chance 2 --flip h", "from 0 to 1"),
        ("--chance 0.1..0.2 --flip h", "fixed values"),
        ("--chance 0.5", "must follow"),
        ("--chance 0.5 --border wrap --flip h", "must follow"),
        ("--one-of --flip h", "no --end"),
        ("--one-of --end", "only 0 steps"),
        ("--n-of 1..2 --flip h --end", "only 1 steps"),
        ("--end", "closes no group"),
        ("--n-of 200:repeat " * 3 + "--flip h" + " --end" * 3, "limit of 256"),
        ("--chance 0.5 --diff", "all images"),
        ("--tensor f32 --flip h", "must come last"),
        ("--tensor u8:mean=1", "not normalised"),
        ("--tensor f32:std=1,0,1", "std"),
        ("--tensor u16", "f16"),
    ],
)
def test_wrong_text_is_named(text, words):
    with pytest.raises(ValueError, match=words):
        Recipe(text)


def test_an_image_that_does_not_fit_is_named(rng):
    images = [random_image(rng, 9, 9), random_image(rng, 4, 4)]
    with pytest.raises(ValueError, match=r"image 1: --crop 5x5\+0\+0: .*outside"):
        Recipe("--crop 5x5+0+0")(images)
    with pytest.raises(ValueError, match=r"image 1: --tensor f32: .*4x4"):
        Recipe("--tensor f32")(images)
    with pytest.raises(ValueError, match=r"image 0: --tensor f32:mean=1,2: .*3 channels"):
        Recipe("--resize 4x4 --tensor f32:mean=1,2")(images)
    with pytest.raises(isopel.LimitError, match=r"image 0: --pad 1: .*max_pixels"):
        Recipe("--pad 1")(images, max_pixels=100)


@pytest.mark.parametrize(
    "step", ["--resize 11x5:area", "--blur 5", "--gaussian 7", "--fit 9x9:stretch:antialias"]
)
def test_weighted_alpha_leaves_no_fringe(device, step):
    """Red on a transparent ground, under which lies green."""
    image = np.full((16, 25, 4), (0, 255, 0, 0), np.uint8)
    image[:, :12] = (255, 0, 0, 255)
    for ending in ("", " --tensor u8:nhwc"):
        plain = Recipe(step + ending)(image, device=device).numpy()
        weighted = Recipe(f"--alpha weighted {step}{ending}")(image, device=device).numpy()
        visible = weighted[..., 3] > 0
        assert_same(weighted[..., 3], plain[..., 3])
        assert plain[visible][:, 1].max() > 0
        assert np.unique(weighted[visible][:, :3], axis=0).tolist() == [[255, 0, 0]]


def test_weighted_alpha_at_16_bits(rng):
    image = random_image(rng, 9, 8, 4, np.uint16)
    fitted = Recipe("--alpha weighted --fit 5x4:stretch")(image)
    assert_same(fitted, Recipe("--alpha weighted --resize 5x4")(image))


def test_weighted_alpha_survives_gray(rng):
    image = random_image(rng, 5, 4, 4)
    expected = np.dstack([cv2.cvtColor(image, cv2.COLOR_RGBA2GRAY), image[..., 3]])
    assert_same(Recipe("--alpha weighted --color gray")(image), expected)


def test_a_misspelt_keyword_is_refused_without_files_too():
    image, recipe = np.zeros((4, 4, 3), np.uint8), isopel.Recipe("--flip h")
    with pytest.raises(TypeError, match="sead"):
        recipe(image, sead=3, device="cpu")
    assert recipe(image, upright=True, device="cpu").shape == image.shape
