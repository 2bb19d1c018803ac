"""The two adaptive methods that Germain et al. (2013) compare with PBDA."""

from pbnotes.baselines._base import Rescaling
from pbnotes.baselines._coda import CODA
from pbnotes.baselines._dasvm import DASVM

__all__ = ["CODA", "DASVM", "Rescaling"]
