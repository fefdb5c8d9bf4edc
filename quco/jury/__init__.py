"""Several answerers, of which only those with a good record vote."""

from quco.jury.juror import Juror
from quco.jury.jury import Jury, Standing, Verdict, Vote

__all__ = ["Juror", "Jury", "Standing", "Verdict", "Vote"]
