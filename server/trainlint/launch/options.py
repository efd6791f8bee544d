"""The options of a launcher, up to the program that it starts."""

from collections.abc import Container, Sequence

from trainlint.launch.words import HOLE, Argument


class CommandOptions(dict[str, Argument]):
    """Values by name, without leading dashes and with `_` as `-`. A switch has itself as its value."""

    complete = True  # False if an unknown word may expand to more options

    def first(self, *names: str) -> Argument | None:
        return next((self[name] for name in names if name in self), None)


def split_options(arguments: Sequence[Argument], switches: Container[str]) -> tuple[CommandOptions, Sequence[Argument]]:
    """The options, and what follows them."""
    options = CommandOptions()
    at = 0
    while at < len(arguments):
        argument = arguments[at]
        following = arguments[at + 1] if at + 1 < len(arguments) else None
        flag, equals, _ = argument.text.partition("=")
        name = flag.lstrip("-").replace("_", "-")
        if argument.text == "--":
            return options, arguments[at + 1 :]
        if argument.text == HOLE and _is_program(arguments[at + 1 : at + 40]):
            options.complete = False
        elif not flag.startswith("-"):
            break
        elif not flag.startswith("--") and len(flag) > 2 and name not in switches:
            options[flag[1]] = argument.cut(2)
        elif equals:
            options[name] = argument.cut(len(flag) + 1)
        elif name in switches or following is None or following.text.startswith("--") or following.text.endswith(".py"):
            options[name] = argument
        else:
            options[name] = following
            at += 1
        options.complete &= HOLE not in flag
        at += 1
    return options, arguments[at:]


def _is_program(rest: Sequence[Argument]) -> bool:
    """Whether a program comes next, so that the unknown word before it was not the program itself."""
    word = next((one.text for one in rest if one.text != HOLE), "")
    return word.endswith(".py") or word.startswith(("python", "torchrun"))
