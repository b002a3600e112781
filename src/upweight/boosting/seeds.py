"""More seeds from a round's own, for a round that fits more than one learner."""

import numpy as np

_STRIDE = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, which spreads its multiples evenly


def seed_of_output(seed: int, output: int) -> int:
    """For the learner of one class or label. The first keeps the round's seed."""
    return (seed + output * _STRIDE) % 2**63


def seed_of_attempt(seed: int, attempt: int) -> int:
    """For another try at a round that was dropped. Attempt 0 keeps the round's seed."""
    return int(np.random.default_rng([seed, attempt]).integers(2**62)) if attempt else seed
