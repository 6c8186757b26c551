"""Adds quantized forms to a folder of models: quantize_models.py FOLDER"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import skimage.transform
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils
from litert_quantizer import quantizer, recipe

PICTURES = [
    skimage.data.astronaut()[20:220, 130:330],
    skimage.data.astronaut(),
    skimage.data.chelsea(),
]


def as_float(path: Path) -> bytearray:
    """Folds float16 weights, which the quantizer would skip, and adds the signature it needs."""
    model = flatbuffer_utils.read_model(str(path))
    graph, kept = model.subgraphs[0], []
    # The quantizer reads only the newer field, and 0 means ADD.
    for code in model.operatorCodes:
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
    for op in graph.operators:
        if model.operatorCodes[op.opcodeIndex].builtinCode != schema.BuiltinOperator.DEQUANTIZE:
            kept.append(op)
            continue
        source = graph.tensors[op.inputs[0]]
        wide = schema.BufferT()
        wide.data = np.frombuffer(model.buffers[source.buffer].data, "f2").astype("f").view("u1")
        graph.tensors[op.outputs[0]].buffer = len(model.buffers)
        model.buffers.append(wide)
        # Unused, but the calibrator reads it.
        source.type, source.shape = schema.TensorType.FLOAT32, [1]
        model.buffers[source.buffer].data = np.zeros(4, "u1")
    graph.operators = kept

    def named(indices: Any, prefix: str) -> list[Any]:
        maps = [schema.TensorMapT() for _ in indices]
        for i, (entry, index) in enumerate(zip(maps, indices, strict=True)):
            entry.name, entry.tensorIndex = f"{prefix}{i}", int(index)
        return maps

    signature = schema.SignatureDefT()
    signature.signatureKey = "serving_default"
    signature.inputs, signature.outputs = named(graph.inputs, "in"), named(graph.outputs, "out")
    model.signatureDefs = [signature]
    return bytearray(flatbuffer_utils.convert_object_to_bytearray(model))


def main() -> None:
    folder = Path(sys.argv[1])
    for name in ("face_detection_short_range", "hand_landmark_lite", "face_landmark"):
        content = as_float(folder / f"{name}.tflite")
        shape = Interpreter(model_content=bytes(content)).get_input_details()[0]["shape"]
        samples = [skimage.transform.resize(p, shape[1:]).astype("f")[None] for p in PICTURES]
        maker = quantizer.Quantizer(content, recipe.static_wi8_ai8())
        ranges = maker.calibrate({"serving_default": [{"in0": s} for s in samples]})
        (folder / f"{name}_int8.tflite").write_bytes(maker.quantize(ranges).quantized_model)
    maker = quantizer.Quantizer(str(folder / "encoder_f32.tflite"), recipe.dynamic_wi4b32_afp32())
    (folder / "encoder_int4_block32.tflite").write_bytes(maker.quantize().quantized_model)


if __name__ == "__main__":
    main()
