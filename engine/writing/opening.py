"""The first tokens that a large base writes in a lent voice, which are chosen with more care.

They must follow from the user's own text, and are all there is of a suggestion. A whole passage
that is chosen so is too plain to be the author's.
"""

import math

import numpy as np

from engine.writing.sampling import Logits

OPENING_TOKENS = 24
_VOICE_SHARE = 0.6
_CONTRAST = 0.45
_PLAUSIBILITY = 0.1  # As a share of the chance of the large base's likeliest token.
_IMPLAUSIBLE = 12  # A penalty and not a ban, since a constraint may leave nothing else.
_SHARPNESS = 1.7


def opening_logits(mixed: Logits, large: Logits, small: Logits) -> Logits:
    """Favour what the large base sees and the small one misses: contrastive decoding.

    After Li et al., 2023. Both bases are untouched, and all three are (rows, vocabulary).
    """
    logits = large + _VOICE_SHARE * (mixed - large) + _CONTRAST * (large - small)
    is_plausible = large >= large.max(axis=1, keepdims=True) + math.log(_PLAUSIBILITY)
    return _SHARPNESS * np.where(is_plausible, logits, logits - _IMPLAUSIBLE)
