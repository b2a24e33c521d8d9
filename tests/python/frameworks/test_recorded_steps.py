"""Each thing that can be recorded, against Pillow and torchvision, on both devices."""

import functools
import io
import random

import numpy as np
import pytest
from PIL import (
    Image,
    ImageDraw,
    ImageEnhance,
    ImageFilter,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
)

from helpers import encode, picture

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")

from torchvision import transforms as v1  # noqa: E402
from torchvision import tv_tensors  # noqa: E402
from torchvision.io import ImageReadMode, decode_image, decode_jpeg, read_file  # noqa: E402
from torchvision.transforms import v2  # noqa: E402
from torchvision.transforms.functional import pil_to_tensor, to_tensor  # noqa: E402

from recording import MEAN, STD, Photos, compare  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor", "ignore:Headrace")
NEAREST, BILINEAR, BICUBIC = (v1.InterpolationMode(n) for n in ("nearest", "bilinear", "bicubic"))
uniform, randint = random.uniform, random.randint


@pytest.fixture(scope="module")
def paths(image_folder):
    return sorted(image_folder.rglob("*.jpg"))[::2]


def check(paths, device, transform, read=Image.open, **options):
    return compare(Photos(paths, transform, read), device, collate_fn=list, **options)


def size():
    return randint(1, 150), randint(1, 150)


def box_in(image):
    left, top = uniform(0, image.width / 2), uniform(0, image.height / 2)
    return left, top, uniform(left + 2, image.width), uniform(top + 2, image.height)


def colour(image):
    return randint(0, 255) if image.mode == "L" else tuple(random.randbytes(3))


def matrix(count):
    reaches = [1.5, 1, 30, 1, 1.5, 30, 0.003, 0.003]
    return [uniform(-reach / 3, reach) for reach in reaches[:count]]


def warp(image, method, data):
    resample = random.choice([0, 2, 3])
    return image.transform(size(), method, data, resample, fillcolor=colour(image))


def letterbox(image):
    canvas = Image.new(image.mode, (200, 190), colour(image))
    canvas.paste(image, (randint(-30, 30), randint(-30, 30)))
    return canvas


def shrink(image, side=70):
    image.thumbnail((side, side))
    return image


def enhancing(kind):
    return lambda image: kind(image).enhance(uniform(0, 2.5))


PILLOW = {
    "copy": lambda i: i.copy(),
    "convert": lambda i: i.convert("L").convert(random.choice(["L", "RGB"])),
    "getchannel": lambda i: i.convert("RGB").getchannel(random.choice(["R", 1, "B"])),
    "crop": lambda i: i.crop(box_in(i)),
    "bands": lambda i: Image.merge("RGB", random.choices(i.convert("RGB").split(), k=3)),
    "thumbnail": lambda i: shrink(i.copy(), max(i.size) // 3 + 1),
    "crop outside": lambda i: i.crop((randint(-20, 20), randint(-20, 20), 150, 120)),
    "transpose": lambda i: i.transpose(randint(0, 6)),
    **{f"resize {n}": functools.partial(lambda n, i: i.resize(size(), n), n) for n in range(6)},
    "resize a box": lambda i: i.resize(size(), randint(0, 5), box_in(i)),
    "resize one axis": lambda i: i.resize((i.width, randint(1, 300))),
    "rotate": lambda i: i.rotate(uniform(-180, 180), random.choice([0, 2, 3]), randint(0, 1)),
    "rotate squarely": lambda i: i.rotate(90 * randint(0, 3), expand=True),
    "affine": lambda i: warp(i, Image.AFFINE, matrix(6)),
    "shift": lambda i: warp(i, Image.AFFINE, (1, 0, uniform(-30, 30), 0, 1, randint(-9, 9) / 2)),
    "extent": lambda i: warp(i, Image.EXTENT, box_in(i)),
    "perspective": lambda i: warp(i, Image.PERSPECTIVE, matrix(8)),
    "point": lambda i: i.point(lambda level: level * 1.7 - randint(20, 22)),
    "gaussian blur": lambda i: i.filter(ImageFilter.GaussianBlur(uniform(0, 9))),
    "blur by axis": lambda i: i.filter(ImageFilter.GaussianBlur((randint(0, 3), uniform(0, 3)))),
    "box blur": lambda i: i.filter(ImageFilter.BoxBlur(uniform(0, 11) ** 2)),
    "unsharp mask": lambda i: i.filter(ImageFilter.UnsharpMask(uniform(0, 3), 170, randint(0, 9))),
    "named filter": lambda i: i.filter(
        getattr(ImageFilter, random.choice(["BLUR", "CONTOUR", "EMBOSS", "SMOOTH_MORE", "DETAIL"]))
    ),
    "kernel": lambda i: i.filter(ImageFilter.Kernel((3, 3), [uniform(-1, 2) for _ in range(9)])),
    "brightness": enhancing(ImageEnhance.Brightness),
    "contrast": enhancing(ImageEnhance.Contrast),
    "colour": enhancing(ImageEnhance.Color),
    "sharpness": enhancing(ImageEnhance.Sharpness),
    "blend": lambda i: Image.blend(i, ImageOps.mirror(i), uniform(-0.5, 1.5)),
    "autocontrast": lambda i: ImageOps.autocontrast(i, random.choice([0, 2, (1.5, 30), 55])),
    "equalize": ImageOps.equalize,
    "invert": ImageOps.invert,
    "posterize": lambda i: ImageOps.posterize(i, randint(1, 8)),
    "solarize": lambda i: ImageOps.solarize(i, randint(0, 256)),
    "expand": lambda i: ImageOps.expand(i, randint(0, 9), colour(i)),
    "fit": lambda i: ImageOps.fit(i, (40, 61)),
    "pad": lambda i: ImageOps.pad(i, (70, 90), color=colour(i)),
    "letterbox": letterbox,
    "hue": lambda i: v1.functional.adjust_hue(i, uniform(-0.5, 0.5)),
}


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("name", PILLOW)
def test_pillows_steps_give_its_bytes(paths, device, name, mode):
    check(paths, device, lambda image: pil_to_tensor(PILLOW[name](image.convert(mode))))


def test_random_chains_with_several_views(paths, device):
    def chain(image):
        for step in random.choices(list(PILLOW.values()), k=randint(0, 4)):
            image = step(image if min(image.size) > 8 else image.resize((31, 17)))
        return image

    def views(image):
        shared = chain(image)
        return [pil_to_tensor(chain(shared)) for _ in range(randint(1, 3))]

    check(paths, device, views, epochs=12)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (2, 3), (37, 1), (3, 2100)])
def test_tiny_and_long_images(tmp_path, device, shape):
    (tmp_path / "a.png").write_bytes(encode(picture(*shape), "PNG"))
    names = [n for n in PILLOW if n not in ("crop", "resize a box", "extent", "fit", "pad")]
    check([tmp_path / "a.png"], device, lambda i: [pil_to_tensor(PILLOW[n](i)) for n in names])


@pytest.mark.parametrize("turn", [v1.functional.adjust_hue, v2.functional.adjust_hue])
def test_the_hue_and_saturation_of_a_million_colours(tmp_path, device, turn):
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    noise[:300] //= 16  # where channels are often equal
    Image.fromarray(noise).save(tmp_path / "a.png", compress_level=0)
    saturate = (v1 if turn is v1.functional.adjust_hue else v2).functional.adjust_saturation

    def views(image):
        tensor = pil_to_tensor(image)
        return pil_to_tensor(turn(image, 0.31)), turn(tensor, -0.17), saturate(tensor, 1.37)

    check([tmp_path / "a.png"], device, views)


def transforms_of(t):
    return {
        "resize": t.Resize(50),
        "bicubic": t.RandomResizedCrop(33, interpolation=BICUBIC),
        "nearest": t.RandomResizedCrop((70, 83), interpolation=NEAREST),
        "nearest exact": t.RandomResizedCrop(41, interpolation=v1.InterpolationMode.NEAREST_EXACT),
        "centre": t.CenterCrop((120, 200)),
        "crop": t.RandomCrop(64, 9, fill=7),
        **{m: t.RandomCrop(90, 9, padding_mode=m) for m in ("edge", "reflect")},
        "flips": t.Compose([t.RandomHorizontalFlip(), t.RandomVerticalFlip()]),
        "jitter": t.ColorJitter(0.5, 0.5, 0.5, 0.3),
        "gray": t.Compose([t.RandomGrayscale(0.5), t.Grayscale(random.choice([1, 3]))]),
        "tables": t.Compose([t.RandomSolarize(99), t.RandomPosterize(3), t.RandomInvert()]),
        "blur": t.Compose([t.GaussianBlur((5, 9)), t.RandomSolarize(128)]),
    }


def only_for_pillow(t):
    return {
        "symmetric": t.Pad((3, 200), padding_mode="symmetric"),
        "rotation": t.RandomRotation(40, BILINEAR, expand=True),
        "affine": t.RandomAffine(20, (0.1, 0.2), (0.8, 1.3), 10, BICUBIC, (1, 2, 3)),
        "perspective": t.RandomPerspective(p=1),
        "histograms": t.Compose([t.RandomEqualize(), t.RandomAutocontrast()]),
        "sharpness": t.RandomAdjustSharpness(1.8),
        "rand augment": t.RandAugment(3),
        "trivial augment": t.TrivialAugmentWide(interpolation=BILINEAR),
        "auto augment": t.AutoAugment(),
    }


@pytest.fixture(params=[v1, v2], ids=["v1", "v2"])
def t(request):
    return request.param


@pytest.mark.parametrize("name", transforms_of(v1) | only_for_pillow(v1))
def test_torchvision_on_pil_images(paths, device, t, name):
    transform = t.Compose([(transforms_of(t) | only_for_pillow(t))[name], t.PILToTensor()])
    check(paths, device, transform, tolerance=name == "blur")


@pytest.mark.parametrize("name", transforms_of(v1))
def test_torchvision_on_tensors_of_bytes(paths, device, t, name):
    """v1 resizes them as floats, which a bicubic filter takes beyond black and white."""
    is_close = name == "blur" or (t, name) == (v1, "resize")
    share = 0 if (t, name) == (v1, "bicubic") else 100
    check(paths, device, transforms_of(t)[name], decode_image, tolerance=is_close, share=share)


@pytest.mark.parametrize("name", ["resize", "nearest", "centre", "edge", "flips"])
def test_torchvision_on_floats(paths, device, t, name):
    transform = t.Compose([t.ToTensor(), transforms_of(t)[name], t.Normalize(MEAN, STD)])
    check(paths, device, transform, tolerance=(name == "resize") / 255 / min(STD))


@pytest.mark.parametrize(
    "magnify",
    [
        v1.ColorJitter(contrast=(3, 3)),
        v1.RandomPosterize(2, 1),
        v1.Resize(50, BICUBIC),
        lambda image: image.point(lambda level: level // 128),
    ],
)
def test_what_would_magnify_a_difference_is_done_for_real(paths, magnify):
    check(paths, "cpu", v1.Compose([v1.GaussianBlur(5), magnify, v1.PILToTensor()]), share=0)


@pytest.mark.parametrize("label", [torch.Tensor.long, torch.round, lambda x: x > 0.5])
def test_labels_are_not_made_from_nearly_equal_pixels(paths, label):
    check(paths, "cpu", v1.Compose([v1.ToTensor(), v1.Resize(50), label]), share=0)


def write_window(x):
    x[:, 3:20, 5:40] = torch.randn(3, 17, 35)
    x[:, 10:30, :9] = 0.25
    return x * 2


def write_through_views(x):
    whole, before = x[None], x.clone()
    whole.mul_(3)
    x[0] += 1
    x.permute(1, 2, 0)[:5].zero_()
    return before, x, whole


def reshape_in_place(x):
    x.unsqueeze_(0).transpose_(2, 3)
    return x.contiguous()


def change_an_operand_afterwards(x):
    shift = torch.rand_like(x)
    y = x + shift
    shift.zero_()
    return y


TENSORS = {
    "arithmetic": lambda x: (x - 0.5) * 2 + torch.tensor(MEAN).view(3, 1, 1),
    "functions": lambda x: x.sqrt().mul(uniform(1, 9)).sin().clamp(min=0.1) > 0.4,
    "types": lambda x: [x.half(), x.bfloat16(), x.double(), (x * 255).long(), x.mul(99).short()],
    "channels": lambda x: [x[[2, 0, 1]], x.flip(0), x[1], x[:1].expand(3, -1, -1) * 2],
    "gray as colour": lambda x: v1.Grayscale()((x * 255).byte()).repeat(3, 1, 1),
    "layouts": lambda x: [x.permute(1, 2, 0).contiguous(), x.flatten(1), x[:, ::2, 1::3]],
    "erasing": v1.RandomErasing(0.7, value="random"),
    "erasing with a colour": v2.RandomErasing(0.7, value=(0.1, 0.2, 0.3), inplace=True),
    "dropout": torch.nn.functional.dropout,
    "windows": write_window,
    "views": write_through_views,
    "reshaping in place": reshape_in_place,
    "noise": change_an_operand_afterwards,
    "standardising": lambda x: (x - x.mean((1, 2), keepdim=True)) / x.std(),
    "joining": lambda x: [
        torch.cat([x, x[:1]]),
        torch.stack([x, 1 - x], 1),
        torch.stack([x, x * x]),
    ],
    "padding": lambda x: torch.nn.functional.pad(x, (1, 2, 3, 4), value=-1),
    "back to Pillow": lambda x: to_tensor(v1.functional.to_pil_image(x * 0.9).rotate(10)),
    "as an Image": lambda x: v2.Resize(30, NEAREST)(tv_tensors.Image(x)).clone(),
}


@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize("name", TENSORS)
def test_operations_on_tensors(paths, device, name, inference):
    with torch.inference_mode(inference):
        check(paths, device, lambda image: TENSORS[name](to_tensor(image)), tolerance=2e-5)


def draw_after_pasting(image):
    canvas = Image.new("RGB", (50, 50))
    draw = ImageDraw.Draw(canvas)
    canvas.paste(image, (9, 9))
    draw.line((0, 0, 49, 49), "red")
    return canvas


def set_pixel(image):
    pixels = image.load()
    pixels[2, 3] = pixels[40, 50]
    return image


def draft(image):
    image.draft("L", (40, 40))
    return image.copy()


REAL = {
    "array": lambda i: np.array(i.resize((9, 9))),
    "statistics": lambda i: (i.histogram(), i.getextrema(), i.getpixel((3, 4))),
    "another mode": lambda i: i.convert("HSV"),
    "median": lambda i: i.filter(ImageFilter.MedianFilter()),
    "drawing": draw_after_pasting,
    "pixel access": set_pixel,
    "thumbnail by draft": lambda i: pil_to_tensor(shrink(i, 20)),
    "thumbnail of a file": lambda i: (shrink(i).size, i.format, np.array(i)),
    "draft": draft,
    "equality": lambda i: (i.copy() == i.copy(), i == i.rotate(3)),
    "saving": lambda i: encode(i.rotate(5), "PNG"),
    "a PIL image": lambda i: i.rotate(5),
    "numpy": lambda i: to_tensor(i).numpy(),
    "a number": lambda i: (float(to_tensor(i).mean()), to_tensor(i)[:, 0, 0].tolist()),
    "text": lambda i: repr(to_tensor(i)),
    "a heavy operation": lambda i: torch.fft.rfft2(to_tensor(i)).real,
    "randomness": lambda i: torch.bernoulli(to_tensor(i)),
    "into a real tensor": lambda i: torch.zeros(3, i.height, i.width).add_(to_tensor(i)),
    "a mask": lambda i: (x := to_tensor(i))[x > 0.9],
    "like an Image": lambda i: tv_tensors.wrap(torch.ones(1, 2, 2), like=v2.ToImage()(i)) + 1,
    "a long chain": lambda i: to_tensor(
        functools.reduce(lambda x, _: x.rotate(180), range(999), i)
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_code_that_asks_for_pixels_gets_real_ones(paths, name):
    check(paths[:4], "cpu", REAL[name], share=0)


def test_a_later_change_does_not_reach_an_earlier_image(paths, device):
    blur = ImageFilter.GaussianBlur(1)

    def views(image):
        blur.radius = uniform(1, 3)
        early, blurred = image.crop((0, 0, 40, 40)), image.filter(blur)
        blur.radius = 0
        image.paste((255, 0, 0), (0, 0, 30, 30))
        return pil_to_tensor(early), pil_to_tensor(image), np.array(blurred), np.array(image.copy())

    check(paths, device, views)


def test_a_table_by_type_finds_the_same_entry(paths):
    kinds = [
        Image.Image,
        JpegImagePlugin.JpegImageFile,
        torch.Tensor,
        tv_tensors.Image,
        tv_tensors.Mask,
    ]
    numbers = {kind: number for number, kind in enumerate(kinds)}

    def look_up(image):
        mask = tv_tensors.Mask(image)
        assert v2.RandomInvert(1)(mask) is mask
        items = [
            image,
            image.rotate(3),
            to_tensor(image),
            v2.ToImage()(image),
            tv_tensors.Mask(image),
        ]
        return [numbers[type(item)] for item in items], items[2:]

    check(paths, "cpu", look_up)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda i: i.crop((9, 0, 3, 5)),
        lambda i: i.resize((0, 5)),
        lambda i: i.resize((5.5, 5)),
        lambda i: i.convert("nothing"),
        lambda i: i.rotate(3, Image.LANCZOS),
        lambda i: i.point([1, 2]),
        lambda i: to_tensor(i).view(7, 7),
        lambda i: to_tensor(i)[[0, 1, 3]],
        lambda i: to_tensor(i) + torch.ones(5),
        lambda i: pil_to_tensor(i).div_(2),
        lambda i: v1.Normalize(MEAN, STD)(pil_to_tensor(i)),
        lambda i: v1.Normalize(MEAN, STD)(to_tensor(i.convert("L"))),
    ],
)
def test_a_mistake_raises_the_librarys_own_error(paths, mistake):
    def error_of(image):
        with pytest.raises(Exception) as caught:
            mistake(image)
        return repr(caught.value)

    check(paths[:2], "cpu", error_of, share=0)


def png_with_late_exif():
    (text := PngImagePlugin.PngInfo()).add_text("prompt", "a cat")
    data = encode(picture(30, 50), "PNG", orientation=6, pnginfo=text)
    start, end = data.index(b"tEXt") - 4, data.index(b"IDAT") - 4
    return data[:start] + data[end:-12] + data[start:end] + data[-12:]


def in_mode(mode, format="PNG", **options):
    return encode(
        Image.fromarray(picture(41, 57, 4)).convert("RGB").convert(mode), format, **options
    )


FILES = {
    **{f"PNG {mode}": (functools.partial(in_mode, mode), 100) for mode in ("RGB", "L", "P", "LA")},
    "PNG RGBA": (lambda: encode(picture(40, 50, 4), "PNG"), 100),
    "PNG with late EXIF": (png_with_late_exif, 100),
    "PNG with transparency": (lambda: in_mode("P", transparency=3), 0),
    "PNG of 16 bits": (lambda: encode(picture(9, 9)[..., 0].astype(np.uint16) * 99, "PNG"), 0),
    "gray JPEG": (lambda: in_mode("L", "JPEG"), 100),
    "progressive JPEG": (lambda: in_mode("RGB", "JPEG", progressive=True), 100),
    "JPEG with restarts": (lambda: in_mode("RGB", "JPEG", restart_marker_blocks=2), 100),
    "JPEG with a tail": (lambda: in_mode("RGB", "JPEG") + b"more", 100),
    **{
        f"EXIF {n}": (functools.partial(in_mode, "RGB", "JPEG", orientation=n), 100)
        for n in range(2, 9)
    },
    "CMYK JPEG": (lambda: in_mode("CMYK", "JPEG"), 0),
    "MPO": (
        lambda: in_mode("RGB", "MPO", save_all=True, append_images=[Image.new("RGB", (9, 9))]),
        100,
    ),
    "WebP": (lambda: in_mode("RGB", "WEBP"), 100),
    "WebP with alpha": (lambda: encode(picture(40, 50, 4), "WEBP"), 100),
    **{f"BMP {m}": (functools.partial(in_mode, m, "BMP"), 100) for m in ("RGB", "L", "P")},
    **{name: (functools.partial(in_mode, "RGB", name), 0) for name in ("TIFF", "GIF", "PCX")},
}


@pytest.mark.parametrize("name", FILES)
def test_kinds_of_file(device, name):
    make, share = FILES[name]

    def describe(image):
        upright = ImageOps.exif_transpose(image)
        views = [pil_to_tensor(upright.convert(mode)) for mode in ("RGB", "L")]
        facts = (image.format, image.mode, image.size, isinstance(image, Image.Image))
        return views, facts, repr(upright.info), getattr(image, "text", 0), dict(image.getexif())

    check([make()], device, describe, lambda data: Image.open(io.BytesIO(data)), share=share)


def test_a_palettes_indices_are_kept(device):
    def views(mask):
        moved = mask.resize((90, 33), Image.BICUBIC).rotate(20, fillcolor=255).crop((-3, 2, 50, 40))
        return pil_to_tensor(moved), tv_tensors.Mask(mask), moved.copy().getpalette()

    loader = check([in_mode("P")], device, views, lambda data: Image.open(io.BytesIO(data)))
    assert "1 image(s)" in loader.explain()  # the palette's


@pytest.mark.parametrize("mode", [ImageReadMode.UNCHANGED, "RGB", "gray"])
@pytest.mark.parametrize("name", [name for name in FILES if name[:3] not in ("BMP", "TIF", "PCX")])
def test_torchvisions_decoder(tmp_path, device, name, mode):
    def decode(path):
        try:
            return decode_image(path, mode, apply_exif_orientation=True)
        except RuntimeError as error:
            return str(error)

    (tmp_path / "a").write_bytes(FILES[name][0]())
    is_usual = name.startswith("EXIF") or name in ("gray JPEG", "PNG L")
    check([tmp_path / "a"], device, decode, str, share=100 if is_usual else None)


def test_decoding_a_tensor(paths, device):
    check(paths, device, decode_jpeg, read_file)


def test_real_files(test_data, device):
    def convert(path):
        try:
            return pil_to_tensor(Image.open(path).convert("RGB"))
        except Exception as error:
            return type(error).__name__

    paths = [path for path in (test_data / "images").rglob("*") if path.is_file()]
    loader = check(paths, device, convert, str, share=None)
    assert int(loader.explain().partition("%")[0]) > 25
