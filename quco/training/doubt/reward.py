"""The clipped logarithmic score, under which an honest rating earns most."""

import math

from quco.confidence.stated import HIGHEST

_LEAST, _MOST = 0.001, 0.999
_LOW, _HIGH = math.log(_LEAST) / 2, math.log(_MOST)
_FOR_BEING_RIGHT, _FOR_BAD_FORM = 0.25, -3


def reward_for(rating: int | None, is_right: bool, is_one_of_several: bool = False) -> float:
    scale = 5 if is_one_of_several else 10
    if rating is None or not 0 <= rating <= HIGHEST:
        return scale * _FOR_BAD_FORM
    chance = min(max(rating / HIGHEST, _LEAST), _MOST)
    score = math.log(chance if is_right else 1 - chance)
    return scale * ((score - _LOW) / (_HIGH - _LOW) + _FOR_BEING_RIGHT * is_right)
