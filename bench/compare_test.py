"""Checks quoin_compare's tables and options. Usage: compare_test.py PROGRAM LIBQUOIN_SO"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEADER = (Path(__file__).parent / "layers.tsv").read_text().splitlines()[0]


class CompareTest(unittest.TestCase):
    program = ""
    library = ""

    def run_on(self, row: str, *options: str, header: str = HEADER) -> tuple[int, str, str]:
        with tempfile.NamedTemporaryFile("w", suffix=".tsv") as table:
            print(header, row.replace(" ", "\t"), sep="\n", file=table, flush=True)
            command = [self.program, table.name, "--seconds", "0.0001", *options]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode, result.stdout, result.stderr

    def test_whole_numbers_as_spreadsheets_write_them(self) -> None:
        # The groups must divide cin, which shows what it was read as.
        for cin, groups, status in [
            ("4.0", 4, 0),
            ("4E+00", 4, 0),
            ("1.2e2", 120, 0),
            ("4.0", 3, 2),
        ]:
            with self.subTest(cin=cin, groups=groups):
                row = f"conv a 2 2 {cin} 120 1 1 1 1 0.0 0E+00 0 0 {groups}"
                self.assertEqual(self.run_on(row)[0], status)

    def test_other_numbers_are_refused_by_name(self) -> None:
        for cin in ["4.5", "4E-01", "0x4", "nan", "inf", "1e30", "-4", "4,0", "4.000", "."]:
            with self.subTest(cin):
                status, _, message = self.run_on(f"conv a 2 2 {cin} 4 1 1 1 1 0 0 0 0 1")
                self.assertEqual(status, 2)
                self.assertIn(f"line 2: cin is '{cin}'", message)

    def test_races_another_build(self) -> None:
        for weights in ("bell", "uniform"):
            status, table, message = self.run_on(
                "conv a 12 12 16 16 3 3 1 1 2 2 0 0 1 2 2",
                *("--against", self.library, "--weights", weights),
                header=HEADER + "\tdilation_h\tdilation_w",
            )
            self.assertEqual(status, 0, message)
            names, *rows = (line.split("\t") for line in table.splitlines())
            self.assertEqual(names[-2:], ["other_us", "over_other"])
            self.assertEqual([row[2] for row in rows], ["int8", "f32", "f32_winograd"])
            for row in rows:
                self.assertAlmostEqual(float(row[-2]) / float(row[3]) / float(row[-1]), 1, places=2)

    def test_a_missing_build_is_named(self) -> None:
        status, _, message = self.run_on("", "--against", "absent.so")
        self.assertEqual(status, 2)
        self.assertIn("absent.so", message)


if __name__ == "__main__":
    CompareTest.program, CompareTest.library = sys.argv.pop(1), sys.argv.pop(1)
    unittest.main()
