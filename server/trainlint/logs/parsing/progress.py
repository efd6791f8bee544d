"""What the ordinary lines of a log say: a step was taken, the loss is NaN, a run starts, a job claims success."""

from functools import lru_cache

from trainlint.logs.patterns import LazyPattern, shape_of

STEP = LazyPattern(
    r"(?i)(?<![a-z])(?:epoch|step|iter(?:ation)?|batch(?:_id)?|pass|episode|round)s?['\"]?[ :=\[(#]{1,8}+\d++(?!\.\d)"
    r"(?:[\]\[/ ]{1,8}+\d++(?![.:]\d)){0,3}"
    r"|\| {0,8}+\d++/\d++ \[|\[ {0,8}+\d++ ?/ ?\d++\]|^ {0,8}+\d++/\d++ "
    r"|(?<![a-z])loss['\"]? ?[:=] {0,4}+\d++\.\d++"
)
_LONGEST_CACHED = 1000
NUMBER = LazyPattern(r"\d{1,12}")

_NAN_LOSS = (
    r"(?:loss|Loss|LOSS)[\w/.-]{0,24}+['\")\]]?(?>(?:[ :=\t]|\xc2?\xa0){1,12})(?:is |became |tensor\(|\[|['\"]){0,2}"
    r"-?(?:nan|NaN|NAN|Nan)(?![\w-])"
    r"|G {2,12}+nan {2,12}+nan"  # the columns of YOLO's table, after the memory in use
)
NAN_LOSS = LazyPattern(_NAN_LOSS)
NAN_LOSS_BYTES = LazyPattern(_NAN_LOSS.encode())
NAN_STEP = LazyPattern(r"(?i)(?<![a-z])(epoch|step|iter(?:ation)?|batch)['\"]?[ :=\[(#]{1,8}+(\d{1,12}(?:\.\d{1,4})?)")

# Printed once, by what starts a job.
BANNER_WORDS = ("nohup: ", "Setting OMP_NUM_THREADS", "] cmd = ", "-  Configuration", "restart worker group")
BANNER = LazyPattern(
    r"nohup: (?:ignoring input|[^\x00-\x7f])|Setting OMP_NUM_THREADS environment variable|runner\.py:\d+:main\] cmd = "
    r"|-----  Configuration (?:Arguments )?-|will restart worker group"
    r"|^(?:\(\S{1,40}\) )?(?:\S{1,60}@\S{1,200}[$#]|\$) (?:\w{1,40}=\S{1,80} ){0,4}(?:python|torchrun|deepspeed|bash) "
)

BANNER_HINTS = (*BANNER_WORDS, "$ ", "# ")  # one of which is in every match

# Next to a traceback, these say that the program caught the error and means to go on.
_CARRIES_ON = LazyPattern(
    r"(?i)\b(?:retry(?:ing)?\b(?! with)|skipp(?:ing|ed)|ignoring (?!input)|fall(?:ing)? ?back|continuing|non-fatal"
    r"|will (?:try again|continue|skip)|trying again)|重试|跳过"
)
# These are skipped with no exception: a loss scaler does it as a matter of routine.
_SKIPS_A_STEP = LazyPattern(r"(?i)overflow|loss.scal|\b(?:nan|inf|non-finite)\b|溢出")
SUCCESS = LazyPattern(
    r"(?i)\b(?:train(?:er|ing)?|job|run|task) (?:has |is |was )?(?:success(?:ed|ful)|succeeded"
    r"|(?:completed?|finished|ended) successfully)\b|\bsuccessfully completed\b|训练成功"
)
FINISHED = LazyPattern(
    r"(?i)\btraining (?:is |has )?(?:completed?|finished|done)\b|\bfinished training\b|训练(?:完成|结束)"
)
# The kind of remark that each makes, and words of which one is in every match, in lower case.
ENDINGS = (("success", ("succe", "成功"), SUCCESS), ("finished", ("training", "训练"), FINISHED))

# Lines that a dying job prints, and that are no sign of life: stacks, rules, indented detail, trackers' summaries.
AFTERMATH = LazyPattern(
    r"\s|[\W_]*+$|wandb: |swanlab: |frame #|#?\d++ {1,8}+(?:0x|\w++::)|@ |\[\d++\]:$|Thread 0x|Exception raised from"
    r"|.{0,200}?(?:NCCL|\.cpp:\d|\.so\b|::|torch[./]distributed)"
)


def says_it_goes_on(text: str) -> bool:
    """Whether this line, next to an error, says that the program caught the error."""
    return _CARRIES_ON.re.search(text) is not None and _SKIPS_A_STEP.re.search(text) is None


def steps_in(text: str) -> list[str]:
    """The matches of `STEP`. Where they stand is worked out once for all lines that differ only in their digits."""
    if len(text) > _LONGEST_CACHED:
        return STEP.re.findall(text)
    return [text[start:end] for start, end in _step_spans(shape_of(text))]


@lru_cache(maxsize=2048)
def _step_spans(shape: str) -> list[tuple[int, int]]:
    return [found.span() for found in STEP.re.finditer(shape)]
