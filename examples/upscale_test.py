"""Checks the upscale example against its network in NumPy. Usage: upscale_test.py PROGRAM"""

import re
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

MODES = ["L", "LA", "RGB", "RGBA"]
WEIGHTS = Path(__file__).with_name("upscaler_weights.inc").read_text()


def array(name: str, kind: type) -> np.ndarray:
    items = WEIGHTS.split(f" {name}[] = {{")[1].split("}")[0]
    return np.array(items.replace("f", "").split(","), kind)


def upscale_plane(plane: np.ndarray) -> np.ndarray:
    """The network, in the arithmetic of docs/operators.md."""
    layers = re.findall(r"{{(.*)}, (\w+), (\w+), (.*)f}", WEIGHTS)
    codes, scale = np.pad(plane, 5, "edge")[..., None].astype(np.int32), np.float32(1)
    for i, (dims, weights, scales, output_scale) in enumerate(layers):
        kernels = array(weights, np.int32).reshape([int(size) for size in dims.split(",")])
        windows = np.lib.stride_tricks.sliding_window_view(codes, kernels.shape[1:3], (0, 1))
        sums = np.tensordot(windows, kernels, ((2, 3, 4), (3, 1, 2))).astype(np.float32)
        factors = scale * array(scales, np.float32) / np.float32(output_scale)
        low, high = (0, 255) if i + 1 < len(layers) else (-128, 127)
        codes = np.rint(sums * factors).clip(low, high).astype(np.int32)
        scale = np.float32(output_scale)
    result = np.empty((2 * plane.shape[0], 2 * plane.shape[1]), np.uint8)
    for i in range(4):
        result[i // 2 :: 2, i % 2 :: 2] = (plane + codes[..., i]).clip(0, 255)
    return result


def reference(picture: Image.Image) -> Image.Image:
    planes = [Image.fromarray(upscale_plane(np.array(plane))) for plane in picture.split()]
    return Image.merge(picture.mode, planes)


def psnr(a: Image.Image, b: Image.Image) -> float:
    return float(10 * np.log10(255**2 / np.mean((np.array(a, float) - np.array(b)) ** 2)))


def scene() -> Image.Image:
    picture = Image.new("RGB", (61, 37), (250, 240, 200))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((5, 3, 40, 30), fill=(200, 30, 60))
    draw.line((0, 36, 60, 0), fill=(20, 90, 220), width=3)
    return picture.filter(ImageFilter.BoxBlur(1))


def largest_difference(a: Image.Image, b: Image.Image) -> int:
    return int(max(ImageChops.difference(a, b).tobytes()))


class UpscaleTest(unittest.TestCase):
    program = ""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.output = self.folder / "output.png"

    def run_on(self, path: Path) -> "subprocess.CompletedProcess[str]":
        command = [self.program, str(path), str(self.output)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def upscale(self, picture: Image.Image, name: str = "a picture.png") -> Image.Image:
        picture.save(self.folder / name, quality=100, subsampling=0)
        result = self.run_on(self.folder / name)
        self.assertEqual(result.returncode, 0, result.stderr)
        with Image.open(self.output) as output:
            self.assertEqual(output.size, (2 * picture.width, 2 * picture.height))
            return output.copy()

    def assert_upscaled(self, output: Image.Image, source: Image.Image, tolerance: int = 0) -> None:
        self.assertEqual(output.mode, source.mode)
        self.assertLessEqual(largest_difference(output, reference(source)), tolerance)

    def test_is_the_network(self) -> None:
        for mode in MODES:
            with self.subTest(mode):
                self.assert_upscaled(self.upscale(scene().convert(mode)), scene().convert(mode))

    def test_strips_leave_no_seam(self) -> None:
        rng = np.random.default_rng(1)
        for shape in [(1, 7), (63, 1), (64, 3, 3), (65, 5), (68, 2, 3), (69, 4), (200, 21)]:
            with self.subTest(shape):
                noise = Image.fromarray(rng.integers(256, size=shape, dtype=np.uint8))
                self.assert_upscaled(self.upscale(noise), noise)

    def test_restores_a_halved_picture_better_than_bicubic(self) -> None:
        drawing = Image.new("RGB", (960, 640), (250, 240, 200))
        draw = ImageDraw.Draw(drawing)
        for i in range(12):
            draw.ellipse((50 * i, 20 * i, 300 + 55 * i, 400), outline=(20 * i, 30, 90), width=14)
        original = drawing.resize((240, 160), Image.LANCZOS)
        half = original.resize((120, 80), Image.BICUBIC)
        network = psnr(self.upscale(half), original)
        bicubic = psnr(half.resize(original.size, Image.BICUBIC), original)
        print(f"PSNR: {network:.2f} dB, where bicubic has {bicubic:.2f} dB")
        self.assertGreater(network, bicubic + 2)

    def test_jpeg(self) -> None:
        self.assert_upscaled(self.upscale(scene(), "picture.jpg"), scene(), 8)

    def test_exif_orientation(self) -> None:
        # 0 and 9 mean nothing, and are ignored.
        for name, orientation in [("phone.png", 6), *(("phone.jpg", i) for i in range(10))]:
            with self.subTest(name=name, orientation=orientation):
                path = self.folder / name
                exif = Image.Exif()
                exif[0x0112] = orientation
                scene().save(path, quality=100, subsampling=0, exif=exif)
                self.assertEqual(self.run_on(path).returncode, 0)
                with Image.open(path) as photo, Image.open(self.output) as output:
                    upright = ImageOps.exif_transpose(photo)
                    self.assertEqual(output.size, (2 * upright.width, 2 * upright.height))
                    self.assert_upscaled(output, upright, 8)

    def test_a_full_disk_is_reported(self) -> None:
        def allow_50_bytes() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

        # A small file fails only when it is closed.
        for picture in (scene(), Image.new("L", (2, 2))):
            picture.save(self.folder / "input.png")
            command = [self.program, str(self.folder / "input.png"), str(self.output)]
            result = subprocess.run(
                command, capture_output=True, text=True, check=False, preexec_fn=allow_50_bytes
            )
            self.assertEqual(result.returncode, 1)
            self.assertIn("output.png: File too large", result.stderr)
            self.assertNotIn("Wrote", result.stdout)
            self.assertFalse(self.output.exists())

    def test_palette(self) -> None:
        indexed = scene().quantize()
        self.assert_upscaled(self.upscale(indexed), indexed.convert("RGB"))

    def test_16_bits(self) -> None:
        grey = scene().convert("L")
        deep = Image.frombytes("I;16", grey.size, bytes(b for b in grey.tobytes() for _ in "hl"))
        self.assert_upscaled(self.upscale(deep), grey)

    def test_flat_areas_stay_flat_up_to_the_edges(self) -> None:
        for mode in MODES:
            for size in [(1, 1), (9, 2), (33, 20)]:
                with self.subTest(mode=mode, size=size):
                    flat = Image.new("RGB", size, (254, 128, 1)).convert(mode)
                    output = self.upscale(flat)
                    self.assertEqual(set(output.getdata()), set(flat.getdata()))

    def test_invisible_pixels_lend_no_colour(self) -> None:
        picture = Image.new("RGBA", (16, 16), (0, 255, 0, 0))
        picture.paste((255, 0, 0, 255), (4, 4, 12, 12))
        colours = {p[:3] for p in self.upscale(picture).getdata() if p[3] > 0}
        self.assertEqual(colours, {(255, 0, 0)})

    def test_unreadable_files_get_a_message(self) -> None:
        scene().save(self.folder / "whole.png")
        (self.folder / "cut.png").write_bytes((self.folder / "whole.png").read_bytes()[:200])
        (self.folder / "text.png").write_text("not a picture")
        (self.folder / "empty.jpg").touch()
        undecodable = dict.fromkeys(["cut.png", "text.png", "empty.jpg"], "cannot be decoded")
        for name, cause in {"absent.png": "No such file", **undecodable}.items():
            with self.subTest(name):
                result = self.run_on(self.folder / name)
                self.assertEqual(result.returncode, 1)
                self.assertIn(f"{name}: {cause}", result.stderr)
                self.assertFalse(self.output.exists())


if __name__ == "__main__":
    UpscaleTest.program = sys.argv.pop(1)
    unittest.main()
