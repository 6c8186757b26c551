"""Steps a language model whose cache goes from `present.*` to `past_key_values.*`."""

from collections.abc import Iterator

import numpy as np
import onnxruntime as ort
from contenders import Array, Feeds

PAST = "past_key_values"


def is_decoder(feeds: Feeds) -> bool:
    return "input_ids" in feeds and any(name.startswith(PAST) for name in feeds)


def cached_tokens(feeds: Feeds) -> int:
    if "attention_mask" in feeds:
        return int(feeds["attention_mask"].shape[1] - feeds["input_ids"].shape[1])
    own = [name for name in feeds if name.startswith(PAST) and "encoder" not in name]
    return int(feeds[own[0]].shape[2])


def with_tokens(feeds: Feeds, tokens: Array, past: int) -> Feeds:
    total = past + tokens.shape[1]
    implied = {
        "input_ids": tokens,
        "attention_mask": np.ones((len(tokens), total), np.int64),
        "position_ids": np.arange(past, total)[None].repeat(len(tokens), 0),
        "use_cache_branch": np.array([past > 0]),
    }
    return {name: implied.get(name, value) for name, value in feeds.items()}


def as_prompt(session: ort.InferenceSession, feeds: Feeds, tokens: Array) -> Feeds:
    """The caches are emptied, but for those of sliding windows, whose room is fixed."""
    growing = [
        item.name
        for item in session.get_inputs()
        if item.name.startswith(PAST) and "sliding" not in str(item.shape[2])
    ]
    return with_tokens(feeds | {name: feeds[name][:, :, :0] for name in growing}, tokens, 0)


def greedy(session: ort.InferenceSession, feeds: Feeds) -> Iterator[tuple[Array, Feeds]]:
    """For ever: the logits of a run, and the feeds that go on with the likeliest token."""
    names = [output.name.replace("present", PAST) for output in session.get_outputs()]
    while True:
        logits, *caches = session.run(None, feeds)
        past = cached_tokens(feeds)
        # The encoder's keys come only from the first run.
        pairs = zip(names[1:], caches, strict=True)
        kept = {name: cache for name, cache in pairs if past == 0 or "encoder" not in name}
        past += feeds["input_ids"].shape[1]
        feeds = with_tokens(feeds | kept, logits[:, -1:].argmax(-1), past)
        yield logits, feeds


def after_prompt(session: ort.InferenceSession, feeds: Feeds) -> Feeds:
    return next(greedy(session, feeds))[1]


def with_real_cache(session: ort.InferenceSession, feeds: Feeds) -> Feeds:
    """A cache of noise makes a decoder chaotic, so that the smallest rounding moves its logits."""
    tokens = 500 + np.arange(cached_tokens(feeds))[None].repeat(len(feeds["input_ids"]), 0) % 50
    filled = after_prompt(session, as_prompt(session, feeds, tokens))
    return filled | {"input_ids": feeds["input_ids"]}


def text(session: ort.InferenceSession, feeds: Feeds, count: int) -> list[list[int]]:
    """The tokens that follow those of `feeds`, from an empty cache."""
    steps = greedy(session, as_prompt(session, feeds, feeds["input_ids"]))
    return [next(steps)[1]["input_ids"].ravel().tolist() for _ in range(count)]
