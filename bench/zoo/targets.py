"""What the project asks of each model, and of each group's geometric mean."""

from dataclasses import dataclass
from pathlib import Path

from footprint import Footprint

GROUPS = {  # Without VNNI, and with it.
    "int8 CNN": (1.8, 2.6),
    "float CNN": (1.35, 1.45),
    "int8 encoder": (1.35, 1.7),
    "float encoder": (1.12, 1.2),
    "blockwise": (2.0, 1.7),
    "decode": (1.4, 1.3),
}
GROUPS_IN_BF16 = {"float CNN": 1.05, "float encoder": 1.05}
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
CONVOLUTIONAL = (
    *("resnet18", "resnet50", "mobilenetv2", "mobilenetv3", "efficientnet", "regnet", "ghostnet"),
    *("densenet", "convnext", "unet", "selfie", "facemesh", "hand", "palm", "piper"),
)
ENCODERS = ("minilm", "dinov2", "whisper")


def of_groups(max_level: str | None, bf16: bool) -> dict[str, float]:
    if bf16:
        return GROUPS_IN_BF16
    cpu = Path("/proc/cpuinfo")
    has_vnni = cpu.exists() and "vnni" in cpu.read_text() and "vnni" in (max_level or "vnni")
    return {group: pair[has_vnni] for group, pair in GROUPS.items()}


@dataclass(frozen=True)
class Result:
    """The dictionaries are by contender: quoin, cpu, and perhaps openvino, litert and rival."""

    name: str
    ms: dict[str, float]
    partitions: dict[str, int]
    db: dict[str, float]
    footprints: dict[str, Footprint]
    is_decoder: bool
    same_text: bool | None  # None unless it is a decoder in f32.
    bf16: bool

    @property
    def peer(self) -> str:
        """The fastest. Outside bf16, OpenVINO counts only where it is about as accurate."""
        peers = [name for name in ("cpu", "litert", "openvino") if name in self.ms]
        if "openvino" in self.db and not self.bf16 and self.is_coarser("openvino", "quoin"):
            peers.remove("openvino")
        return min(peers, key=lambda name: self.ms[name])

    @property
    def speed_up(self) -> float:
        return self.ms[self.peer] / self.ms["quoin"]

    def is_coarser(self, one: str, other: str) -> bool:
        enough = ENOUGH_DB_FROM_GENAI if "_genai_" in self.name else ENOUGH_DB
        return self.db[one] < min(self.db[other] - SPARE_DB, enough)

    @property
    def group(self) -> str:
        """Forms that the CPU provider runs badly are in none, since they would flatter a mean."""
        model, _, form = self.name.removesuffix("_decode").rpartition("_")
        if model.startswith("small_"):
            return "small"
        if model in CONVOLUTIONAL:
            return {"u8": "int8 CNN", "qop": "int8 CNN", "f32": "float CNN"}.get(form, "-")
        if model in ENCODERS and form in ("dyn", "xenova", "f32"):
            return "float encoder" if form == "f32" else "int8 encoder"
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
        standard = "openvino" if result.bf16 else "cpu"
        found["coarser"] = standard in result.db and result.is_coarser("quoin", standard)
    if result.footprints:
        quoin, cpu = result.footprints["quoin"], result.footprints["cpu"]
        is_late = quoin.create_ms > MOST_CREATION_RATIO * cpu.create_ms
        found["slow to create"] = is_late and not is_small
        found["larger"] = quoin.mib > MOST_MEMORY_RATIO * cpu.mib + SPARE_MIB
        found["higher peak"] = quoin.peak_mib > MOST_PEAK_RATIO * cpu.peak_mib + SPARE_MIB
    return [words for words, holds in found.items() if holds]
