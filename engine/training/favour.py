"""Makes a base favour the text's own tokens, by counting them.

A minute of gradients sees a few pages. Counting sees the whole text, and gains more.
"""

from collections.abc import Iterator

import numpy as np
import torch

from engine.model.adapters import Adapted
from engine.model.gpt import GPT
from engine.text.tokenizer import Tokens

_ROWS, _LENGTH = 8, 128
_TRUST = 0.38  # A base already favours what it has just read, so the full ratio would overshoot.


@torch.no_grad()
def favour_tokens(model: GPT, tokens: Tokens) -> Iterator[None]:
    """Bias each token by how much more often the text has it than the model expects."""
    head = model.head
    assert isinstance(head, Adapted)
    head.widen.zero_()
    length = min(_LENGTH, model.config.context, len(tokens))
    starts = np.linspace(0, len(tokens) - length, _ROWS).astype(int)
    rows = torch.from_numpy(tokens[starts[:, None] + np.arange(length)]).long().to(model.device)
    seen, expected = [], torch.zeros(len(head.widen))
    for batch in rows.split(2):
        seen.append(model.features(batch))
        expected += head(seen[-1], model.precision).float().softmax(-1).sum(0).cpu()
        yield
    expected *= len(tokens) / rows.numel()
    counts = torch.from_numpy(np.bincount(tokens, minlength=len(expected)))
    doubt = 0.12 + 1000 / len(tokens)  # So that a rare token, or a short text, moves little.
    head.widen[:, 0] = _TRUST * ((counts + doubt) / (expected + doubt)).log()
    # Other programs' heads have no bias. So find the reading of the features that is always 1.
    features = torch.cat(seen).cpu().double()
    gram = features.T @ features
    gram.diagonal().add_(0.1 * gram.diagonal().median() + 1e-9)
    head.narrow[0] = torch.linalg.solve(gram, features.sum(0)).float()
