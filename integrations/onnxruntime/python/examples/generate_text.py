"""Answers a prompt with onnxruntime-genai, on Quoin."""

import argparse
import json

import onnxruntime_genai as genai
import quoin_onnxruntime

MOST_NEW_TOKENS = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder that onnxruntime-genai's model builder wrote")
    parser.add_argument("prompt")
    args = parser.parse_args()

    name = quoin_onnxruntime.PROVIDER
    genai.register_execution_provider_library(name, quoin_onnxruntime.library_path())
    config = genai.Config(args.model)
    config.append_provider(name)
    model = genai.Model(config)

    tokenizer = genai.Tokenizer(model)
    chat = json.dumps([{"role": "user", "content": args.prompt}])
    tokens = tokenizer.encode(tokenizer.apply_chat_template(chat, add_generation_prompt=True))
    search = genai.GeneratorParams(model)
    search.set_search_options(max_length=len(tokens) + MOST_NEW_TOKENS, do_sample=False)
    generator = genai.Generator(model, search)
    generator.append_tokens(tokens)
    text = tokenizer.create_stream()
    while not generator.is_done():
        generator.generate_next_token()
        print(text.decode(generator.get_next_tokens()[0]), end="", flush=True)
    print()


if __name__ == "__main__":
    main()
