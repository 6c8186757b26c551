"""What the project asks of each model, and of each group's geometric mean."""

import math
from dataclasses import dataclass

from footprint import Footprint

GROUPS = {"int8 CNN": 1.7, "float CNN": 1.3, "int8 encoder": 1.25, "blockwise": 1.6, "decode": 1.3}
SHARE_WITH_THREADS = 0.9  # Of each group's target, on more than one thread.
ON_ONE_THREAD = {
    "smollm2_optimum_q4acc4": 1.6,
    "smollm2_optimum_dyn8": 1.4,
    "smollm2_optimum_f32": 1.15,
    "smollm2_genai_int4": 1.3,
    "gemma2_genai_int4": 1.3,
    "whisperdec_dyn8": 1.2,
    "minilm_fp16": 1.15,
    "minilm_q4f16": 1.15,
}
FLOOR, SMALL_FLOOR = 0.97, 1 / 1.3
MOST_DECODER_PARTITIONS = 3
MOST_CREATION_RATIO = 1.25
MOST_MEMORY_RATIO, MOST_PEAK_RATIO, SPARE_MIB = 1.15, 1.1, 8
ENOUGH_DB, SPARE_DB = 70, 2
# These have no float form to be compared with, and both sides round their activations to 8 bits.
ENOUGH_DB_FROM_GENAI = 20
CHAOTIC = ("kokoro",)  # A voice whose length and phases follow the smallest rounding.
CONVOLUTIONAL = ("resnet50", "mobilenetv2", "efficientnet", "unet", "selfie", "facemesh", "piper")
TRANSFORMERS = ("minilm", "dinov2", "whisper", "smollm2")


@dataclass(frozen=True)
class Result:
    """The dictionaries are by contender: quoin, cpu, and perhaps litert and rival."""

    name: str
    ms: dict[str, float]
    partitions: dict[str, int]
    db: dict[str, float]
    footprints: dict[str, Footprint]
    is_decoder: bool
    same_text: bool | None  # None unless it is a decoder in f32.

    @property
    def speed_up(self) -> float:
        return min(self.ms["cpu"], self.ms.get("litert", math.inf)) / self.ms["quoin"]

    @property
    def group(self) -> str:
        """Forms that the CPU provider runs badly are in none, since they would flatter a mean."""
        model, _, form = self.name.removesuffix("_decode").rpartition("_")
        if model.startswith("small_"):
            return "small"
        if model in CONVOLUTIONAL:
            return {"u8": "int8 CNN", "qop": "int8 CNN", "f32": "float CNN"}.get(form, "-")
        if model in TRANSFORMERS and form in ("dyn", "xenova"):
            return "int8 encoder"
        if model in ("dinov2", "smollm2") and form in ("q4", "q8"):
            return "decode" if self.name.endswith("_decode") else "blockwise"
        return "-"


def shortfalls(result: Result, threads: int) -> list[str]:
    is_small = result.group == "small"
    found = {
        "slower": result.speed_up < (SMALL_FLOOR if is_small else FLOOR),
        "under target": threads == 1 and result.speed_up < ON_ONE_THREAD.get(result.name, 0),
        "in pieces": result.is_decoder and result.partitions["quoin"] > MOST_DECODER_PARTITIONS,
        "other text": result.same_text is False,
    }
    if result.db and not result.name.startswith(CHAOTIC):
        enough = ENOUGH_DB_FROM_GENAI if "_genai_" in result.name else ENOUGH_DB
        found["coarser"] = result.db["quoin"] < min(result.db["cpu"] - SPARE_DB, enough)
    if result.footprints:
        quoin, cpu = result.footprints["quoin"], result.footprints["cpu"]
        is_late = quoin.create_ms > MOST_CREATION_RATIO * cpu.create_ms
        found["slow to create"] = is_late and not is_small
        found["larger"] = quoin.mib > MOST_MEMORY_RATIO * cpu.mib + SPARE_MIB
        found["higher peak"] = quoin.peak_mib > MOST_PEAK_RATIO * cpu.peak_mib + SPARE_MIB
    return [words for words, holds in found.items() if holds]
