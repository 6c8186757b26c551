"""Converts a float model with ONNX Runtime's own tools. Each function reads `source`."""

from pathlib import Path
from typing import Any

import onnx
from contenders import Feeds
from onnxruntime import quantization as q
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


class Reader(q.CalibrationDataReader):
    def __init__(self, feeds: list[Feeds]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feeds | None:
        return next(self.feeds, None)


def static(source: Path, target: Path, calibration: list[Feeds], **options: Any) -> None:
    q.quantize_static(source, target, Reader(calibration), **options)


def dynamic(source: Path, target: Path, subgraphs: bool = False, **options: Any) -> None:
    # Shape inference cannot see through contrib operators.
    extra = {"DefaultTensorType": onnx.TensorProto.FLOAT, "EnableSubgraph": subgraphs}
    q.quantize_dynamic(source, target, extra_options=extra, **options)


def blockwise(source: Path, target: Path, **options: Any) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(source), **options)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def float16(source: Path, target: Path) -> None:
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(source))
    model.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=False)
    model.save_model_to_file(str(target))


def fused_bert(source: Path, target: Path, heads: int, width: int) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(source), "bert", heads, width, opt_level=0).save_model_to_file(str(target))
