"""Kernel densities and normal mixtures."""

from fastscore.families.mixtures.kde import KDE
from fastscore.families.mixtures.normal_mixture import NormalMixture

__all__ = ["KDE", "NormalMixture"]
