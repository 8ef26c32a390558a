"""Codes such as -9999, which stand in for a reading."""

import numpy as np

from turbinewatch.arrays import Flags, Floats

# Magnitudes that loggers and controllers write for an unplugged or failed sensor.
_SENTINELS = np.array(
    [888.8, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 32767, 32768, 65535],
    np.float32,
)


def is_sentinel(readings: Floats) -> Flags:
    size = np.abs(readings.astype(np.float32))
    return np.isin(size, _SENTINELS) | (size >= 1e30)
