"""An echo state network that watches a cell turn (Kainz et al. 2017)."""

from helpers.esn.network import PAPER, RotationESN, Trace

__all__ = ["PAPER", "RotationESN", "Trace"]
