"""Ranks sentences by their likeness to a query, with sentence-transformers on Quoin."""

import argparse

import quoin_onnxruntime
from sentence_transformers import SentenceTransformer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("sentences", nargs="+", metavar="sentence")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()

    quoin_onnxruntime.register()
    providers = [quoin_onnxruntime.PROVIDER, "CPUExecutionProvider"]
    model = SentenceTransformer(args.model, backend="onnx", model_kwargs={"providers": providers})

    scores = model.similarity(model.encode(args.query), model.encode(args.sentences))[0].tolist()
    for score, sentence in sorted(zip(scores, args.sentences, strict=True), reverse=True):
        print(f"{score:.3f}  {sentence}")


if __name__ == "__main__":
    main()
