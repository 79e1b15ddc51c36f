"""Texts that repeat themselves."""

import random
import re

REFRAIN = (
    "You are my lantern, you are my light, and I will follow you home through the dark of the long"
    " winter night."
)


def revised(text, seed, share=0.08):
    """Another draft, with a share of the words changed."""
    generator, words = random.Random(seed), re.findall(r"\w+", text)

    def revise(word):
        return generator.choice(words) if generator.random() < share else word[0]

    return re.sub(r"\w+", revise, text)
