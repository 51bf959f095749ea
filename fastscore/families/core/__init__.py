"""The normal and the t distribution."""

from fastscore.families.core.normal import Normal
from fastscore.families.core.student_t import StudentT

__all__ = ["Normal", "StudentT"]
