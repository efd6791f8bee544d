"""What the ordinary lines of a log say: a step was taken, the loss is NaN, a run starts, a job claims success."""

from trainlint.logs.patterns import Lazy

STEP = Lazy(
    r"(?i)(?<![a-z])(?:epoch|step|iter(?:ation)?|batch(?:_id)?|pass|episode|round)s?['\"]?[ :=\[(#]{1,8}+\d++(?!\.\d)"
    r"(?:[\]\[/ ]{1,8}+\d++(?![.:]\d)){0,3}"
    r"|\| {0,8}+\d++/\d++ \[|\[ {0,8}+\d++ ?/ ?\d++\]|^ {0,8}+\d++/\d++ "
    r"|(?<![a-z])loss['\"]? ?[:=] {0,4}+\d++\.\d++"
)
NUMBER = Lazy(r"\d{1,12}")

_NAN_LOSS = (
    r"(?:loss|Loss|LOSS)[\w/.-]{0,24}+['\")\]]?(?:[ :=]|\xc2?\xa0|\t){1,12}+(?:is |became |tensor\(|\[|['\"]){0,2}"
    r"-?(?:nan|NaN|NAN|Nan)(?![\w-])"
    r"|G {2,12}+nan {2,12}+nan"  # the columns of YOLO's table, after the memory in use
)
NAN_LOSS = Lazy(_NAN_LOSS)
NAN_LOSS_BYTES = Lazy(_NAN_LOSS.encode())
NAN_STEP = Lazy(r"(?i)(?<![a-z])(epoch|step|iter(?:ation)?|batch)['\"]?[ :=\[(#]{1,8}+(\d{1,12}(?:\.\d{1,4})?)")

# Printed once, by what starts a job.
BANNER_WORDS = ("nohup: ", "Setting OMP_NUM_THREADS", "] cmd = ", "-  Configuration", "restart worker group")
BANNER = Lazy(
    r"nohup: (?:ignoring input|[^\x00-\x7f])|Setting OMP_NUM_THREADS environment variable|runner\.py:\d+:main\] cmd = "
    r"|-----  Configuration (?:Arguments )?-|will restart worker group"
    r"|^(?:\(\S{1,40}\) )?(?:\S{1,60}@\S{1,200}[$#]|\$) (?:\w{1,40}=\S{1,80} ){0,4}(?:python|torchrun|deepspeed|bash) "
)

# Next to a traceback, these say that the program caught the error and means to go on.
CARRIES_ON = Lazy(
    r"(?i)\b(?:retry(?:ing)?\b(?! with)|skipp(?:ing|ed)|ignoring (?!input)|fall(?:ing)? ?back|continuing|non-fatal"
    r"|will (?:try again|continue|skip)|trying again)|重试|跳过"
)
SUCCESS = Lazy(
    r"(?i)\b(?:train(?:er|ing)?|job|run|task) (?:has |is |was )?(?:success(?:ed|ful)|succeeded"
    r"|(?:completed?|finished|ended) successfully)\b|\bsuccessfully completed\b|训练成功"
)
FINISHED = Lazy(r"(?i)\btraining (?:is |has )?(?:completed?|finished|done)\b|\bfinished training\b|训练(?:完成|结束)")

# Lines that a dying job prints, and that are no sign of life: stacks, rules, indented detail, trackers' summaries.
AFTERMATH = Lazy(
    r"\s|[\W_]*+$|wandb: |swanlab: |frame #|#?\d++ {1,8}+(?:0x|\w++::)|@ |\[\d++\]:$|Thread 0x|Exception raised from"
    r"|.{0,200}?(?:NCCL|\.cpp:\d|\.so\b|::|torch[./]distributed)"
)
