import io
import zlib

import numpy as np
import pytest
from fakes import Model, pipeline
from PIL import Image

from moce import InputError
from moce.documents.open import open_picture
from moce.pipelines.inputs import open_inputs

GREY = np.full((6, 8), 255, np.uint8)
GREY[1:3, 1:6] = 0
CLEAN = Image.fromarray(GREY).convert("RGB")
INK = Image.fromarray(255 - GREY)


def saved(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def turned(orientation):
    undo = Image.Transpose
    how = [undo.FLIP_LEFT_RIGHT, undo.ROTATE_180, undo.FLIP_TOP_BOTTOM, undo.TRANSPOSE]
    how += [undo.ROTATE_90, undo.TRANSVERSE, undo.ROTATE_270]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(CLEAN.transpose(how[orientation - 2]), exif=exif)


def palette_with_a_clear_colour():
    image = Image.fromarray(GREY // 255).convert("P")
    image.putpalette([0, 0, 0, 9, 99, 9])
    return saved(image, "GIF", transparency=1)


FORMS = {
    **{f"orientation {n}": turned(n) for n in range(2, 9)},
    "alpha": saved(Image.merge("RGBA", [Image.new("L", CLEAN.size)] * 3 + [INK])),
    "grey with alpha": saved(Image.merge("LA", [Image.new("L", CLEAN.size), INK])),
    "colour key": saved(Image.fromarray(GREY // 2).convert("RGB"), transparency=(127, 127, 127)),
    "clear palette entry": palette_with_a_clear_colour(),
    "16 bits": saved(Image.fromarray(GREY.astype(np.uint16) * 257)),
    "16 bits with a key": saved(
        Image.fromarray(GREY.astype(np.uint16) * 99), transparency=255 * 99
    ),
    "float": saved(Image.fromarray(GREY / np.float32(255)), "TIFF"),
    "cmyk": saved(CLEAN.convert("CMYK"), "TIFF"),
    "palette": saved(CLEAN.convert("P")),
    "one bit": saved(CLEAN.convert("1")),
    "array": GREY,
    "float array": np.asarray(CLEAN) / 255,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_pixels(form):
    assert open_picture(FORMS[form]).digest == open_picture(CLEAN).digest


def test_16_bit_greys_are_scaled_not_clipped():
    ramp = Image.fromarray(np.array([[0, 128 * 257, 65535]], np.uint16))
    assert np.asarray(open_picture(saved(ramp)).image)[0, :, 0].tolist() == [0, 128, 255]


def test_the_extension_does_not_matter(tmp_path):
    (path := tmp_path / "really-png.jpg").write_bytes(saved(CLEAN))
    assert open_picture(path).digest == open_picture(CLEAN).digest


def claiming(width, height):
    data = saved(CLEAN)
    header = data[12:16] + width.to_bytes(4) + height.to_bytes(4) + data[24:29]
    return data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"<html>", "not one of JPEG"),
        (saved(Image.effect_noise((200, 200), 50), "JPEG")[:3000], "truncated"),
        (claiming(13_000, 13_000), "limit"),
        (claiming(60_000, 60_000), "limit"),
        (saved(CLEAN, "GIF", save_all=True, append_images=[INK]), "animation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_before_any_model_loads(tmp_path, data, cause):
    path = tmp_path / "scan.png"
    if data is not None:
        path.write_bytes(data)
    model = Model()
    with pytest.raises(InputError, match=f"scan.png: .*{cause}"):
        pipeline(model).answer(path, "What?")
    assert not model.loaded


@pytest.mark.parametrize(
    ("question", "options"),
    [(" ", []), ("x" * 9000, []), ("Which?", ["one"]), ("Which?", "ab"), ("\ud800", [])],
    ids=["empty", "long", "one option", "options as a string", "surrogate"],
)
def test_a_bad_question_is_refused(question, options):
    with pytest.raises(InputError):
        open_inputs(CLEAN, question, options)
