"""Says what is wrong with a loss curve. A curve that may be healthy gets no verdict."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import median
from typing import Literal, NamedTuple

from trainlint.logs.curves.points import Point
from trainlint.logs.patterns import Regex

_LASTING = 5  # a fault has to last for so many printed steps, up to the end of the run
_FLAT = 15  # printed steps that show a flat curve
_SCALER_START = 20  # steps that a loss scaler may skip while it looks for its first scale
# Any number is near the logarithm of some large count, so only the usual counts of classes and tokens are tried.
_CLASS_COUNTS = (*range(2, 21), 100, 200, 1000, 30522, 32000, 50257, 50304, 128256, 151936)
# In adversarial and reinforcement learning, the loss does not measure progress.
_NO_MEASURE = Regex(
    r"(?i)reward(?!s/(?:chosen|rejected|accuracies|margins))"  # these are DPO's, whose loss does measure it
    r"|episode|discriminat|adversarial|critic(?!al)|gan(?![a-z])|奖励|判别|鉴别|对抗|生成器|策略损失|回合"
    r"|(?<![a-z])(?:ppo|dqn|grpo|actor|(?:[dgq]|gen|disc?|adv|policy|value)[ _]?(?:loss|损失)|loss[ _]?[dg])(?![a-z])"
)


class Trend(NamedTuple):
    kind: Literal["gradient-nan", "zero", "diverged", "flat"]
    start: int  # the index of the first point that shows it
    before: float = 0  # the loss before that
    after: float = 0  # the loss at the end
    classes: int | None = None  # the loss is the logarithm of this count
    zero: Literal["rate", "norm", ""] = ""  # what is 0 throughout


def main_series(points: Sequence[Point]) -> list[Point]:
    """The kind of line that is printed most often, without a progress bar's repeats."""
    counts = Counter(point.series for point in points)
    name = max(counts, key=counts.__getitem__, default="")
    series = [point for point in points if point.series == name]
    return [*series[:1], *(b for a, b in pairwise(series) if not _is_repeat(a, b))]


def _is_repeat(earlier: Point, point: Point) -> bool:
    """A bar that is set back to 0 for the next epoch still shows the last loss, and at first the last epoch too."""
    is_stale = point.loss == earlier.loss or point.epoch == earlier.epoch
    is_reset = point.step == 0 and is_stale and point.epoch is not None and "%|" in point.text
    return is_reset or (point.step is not None and (earlier.epoch, earlier.step) == (point.epoch, point.step))


def runs_in(series: Sequence[Point]) -> Iterator[Sequence[Point]]:
    """Splits where the count starts again: at a new run, fold or stage, or at an epoch whose number is not known."""
    start = 0
    for index, (a, b) in enumerate(pairwise(series), 1):
        if (b.epoch or 0, b.step or 0) < (a.epoch or 0, a.step or 0):
            yield series[start:index]
            start = index
    if series:
        yield series[start:]


def measures_progress(head: str, series: Sequence[Point]) -> bool:
    texts = [head, *(point.text for point in series[:: len(series) // 10 + 1])]
    return not any(map(_NO_MEASURE.re.search, texts)) and not any(point.loss < 0 for point in series)


def falls(series: Sequence[Point]) -> bool:
    losses = [point.loss for point in series if math.isfinite(point.loss)]
    return len(losses) >= 4 and median(losses[-len(losses) // 4 :]) < 0.9 * median(losses[: len(losses) // 4])


def gradient_nan(run: Sequence[Point]) -> Trend | None:
    start = _start_of_last(run, lambda point: point.norm is not None and not math.isfinite(point.norm))
    needed = 2 if run[-1].loss == 0 else _LASTING if start else _SCALER_START
    return Trend("gradient-nan", start) if len(run) - start >= needed else None


def zero(run: Sequence[Point], series: Sequence[Point]) -> Trend | None:
    """A loss that becomes too small for its printed digits is not meant."""
    start = _start_of_last(run, lambda point: point.loss == 0)
    if len(run) - start < (_LASTING if start else _FLAT):
        return None
    before = [point.loss for point in run[max(0, start - _LASTING) : start]]
    earlier = [point.loss for point in takewhile(lambda point: point is not run[start], series)]
    if earlier and (not before or median(before) < 0.1 or 0 in earlier):
        return None
    return Trend("zero", start, median(before or [0]))


def diverged(run: Sequence[Point]) -> Trend | None:
    """The loss lost most of what it had gained, or grew far above its start, and does not fall again."""
    losses = [point.loss for point in run]
    width = min(max(_LASTING, len(run) // 40), 25)
    if len(run) < 2 * width:
        return None
    levels = [median(losses[at : at + width]) for at in range(len(run) - width + 1)]
    first, best, last = median(losses[:3]), min(levels), levels[-1]
    # It may explode within the first printed steps. A first line may show one step's loss divided by thousands.
    is_sudden = losses[0] >= 0.1 and min(median(losses[1:4]), last) > 20_000 * losses[0]
    if is_sudden and not _is_running_sum(losses):
        return Trend("diverged", 1, losses[0], last)
    fell_back = best < 0.5 * first and last > best + 0.7 * (first - best)
    exploded = last > 5 * max(losses[:3]) > 0
    if not (fell_back or exploded) or (run[0].step is None and run[0].epoch is None and last < 100 * first):
        return None
    limit = best + 0.25 * (min(last, 2 * first) - best)
    calm = max(at for at, level in enumerate(levels) if level <= limit)
    start = next((at for at in range(calm, len(run)) if losses[at] > limit), len(run))
    after = losses[start:]
    if len(after) < width or min(losses[-width:]) <= limit or _is_running_sum(losses):
        return None
    calm_losses = sorted(losses[start // 2 : start])
    if calm_losses and min(losses[-width:]) <= max(calm_losses[len(calm_losses) * 9 // 10], 2 * median(calm_losses)):
        return None  # as high as the noise before
    if max(after) < 2 * first and last < 1.2 * _level_at_start(run, start, width):
        return None  # a new fold or model starts like this, and the steps may be counted on
    # After a very large spike, a network with dead units falls back only to the loss that it started with.
    late = after[len(after) // 2 :]
    is_dead = max(after) > 10 * first and last > 0.9 * first and median(late[: len(late) // 2 + 1]) < 1.5 * last
    if last < 0.75 * median(after[: max(3, len(after) // 4)]) and not exploded and not is_dead:
        return None  # it recovers, as after a spike or a change of task
    return Trend("diverged", start, best, last)


def _level_at_start(run: Sequence[Point], start: int, width: int) -> float:
    """The loss early in the run, after half as many steps as there are from `start` on."""
    steps: Sequence[float] = [point.step or 0 for point in run]  # a large log's points are not evenly spaced
    steps = steps if all(a < b for a, b in pairwise(steps)) else range(len(run))
    end = bisect_right(steps, steps[0] + (steps[-1] - steps[start]) / 2)
    return median(point.loss for point in run[max(0, end - width) : end])


def flat(run: Sequence[Point], series: Sequence[Point]) -> Trend | None:
    """A run that has converged or was resumed is flat too, so there has to be a sign that nothing was learnt."""
    if len(run) < _FLAT:
        return None
    losses = [point.loss for point in run]
    size = len(run) // 4
    quarters = [median(losses[at * size : (at + 1) * size]) for at in range(3)] + [median(losses[-size:])]
    level = median(losses[size:])
    if not 0 < level < math.inf or max(quarters) - min(quarters) > 0.1 * level:
        return None
    has_fallen = falls(series) or median(losses[:3]) > 1.1 * level
    is_still = max(quarters) - min(quarters) <= 0.01 * level
    near = (count for count in _CLASS_COUNTS if all(_is_chance(one, count) for one in quarters[1:]))
    classes = next(near, None) if is_still and not has_fallen else None
    if all(point.norm == 0 for point in run):
        return Trend("flat", 0, level, level, classes, "rate" if all(point.rate == 0 for point in run) else "norm")
    if all(point.rate == 0 for point in run) and is_still and not has_fallen:  # a small rate may be printed as 0
        return Trend("flat", 0, level, level, classes, "rate")
    epochs = (run[-1].epoch or 0) - (run[0].epoch or 0)
    is_long = epochs >= 2 or (run[-1].step or 0) - (run[0].step or 0) >= 500
    # A loss that is printed with few digits may change in the others.
    is_constant = len({point.loss for point in series}) == 1 and level > 0.01 and round(level, 2) != level
    return Trend("flat", 0, level, level, classes) if is_long and (classes or is_constant) else None


def _is_chance(loss: float, classes: int) -> bool:
    """Classes of slightly different sizes give a lower loss. That is allowed for only with the most common counts."""
    return -(0.02 if classes in (10, 100, 1000) else 0.006) < loss - math.log(classes) < 0.006


def _start_of_last(run: Sequence[Point], holds: Callable[[Point], bool]) -> int:
    return len(run) - len(list(takewhile(holds, reversed(run))))


def _is_running_sum(losses: Sequence[float]) -> bool:
    """Whether the loss nearly always rises, and no faster than a sum of similar values."""
    rises = [b - a for a, b in pairwise(losses) if b > a]
    return len(rises) > 0.85 * len(losses) and median(rises[-5:]) < 100 * median(rises[:5])
