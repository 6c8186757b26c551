"""Checks the upscale example against Pillow's bicubic filter. Usage: upscale_test.py PROGRAM"""

import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

MODES = ["L", "LA", "RGB", "RGBA"]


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

    def assert_bicubic(self, output: Image.Image, source: Image.Image, tolerance: int) -> None:
        self.assertEqual(output.mode, source.mode)
        expected = source.resize(output.size, Image.BICUBIC)
        self.assertLessEqual(largest_difference(output, expected), tolerance)

    def test_is_bicubic(self) -> None:
        for mode in MODES:
            with self.subTest(mode):
                self.assert_bicubic(self.upscale(scene().convert(mode)), scene().convert(mode), 3)

    def test_jpeg(self) -> None:
        self.assert_bicubic(self.upscale(scene(), "picture.jpg"), scene(), 8)

    def test_exif_orientation(self) -> None:
        path = self.folder / "phone.jpg"
        for orientation in range(10):  # 0 and 9 mean nothing, and are ignored.
            with self.subTest(orientation):
                exif = Image.Exif()
                exif[0x0112] = orientation
                scene().save(path, quality=100, subsampling=0, exif=exif)
                self.assertEqual(self.run_on(path).returncode, 0)
                with Image.open(path) as photo, Image.open(self.output) as output:
                    upright = ImageOps.exif_transpose(photo)
                    self.assertEqual(output.size, (2 * upright.width, 2 * upright.height))
                    self.assert_bicubic(output, upright, 8)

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
        self.assert_bicubic(self.upscale(indexed), indexed.convert("RGB"), 3)

    def test_16_bits(self) -> None:
        grey = scene().convert("L")
        deep = Image.frombytes("I;16", grey.size, bytes(b for b in grey.tobytes() for _ in "hl"))
        self.assert_bicubic(self.upscale(deep), grey, 3)

    def test_flat_areas_stay_flat_up_to_the_edges(self) -> None:
        for mode in MODES:
            for size in [(1, 1), (9, 2), (33, 20)]:
                with self.subTest(mode=mode, size=size):
                    flat = Image.new("RGB", size, (254, 128, 1)).convert(mode)
                    self.assert_bicubic(self.upscale(flat), flat, 0)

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
