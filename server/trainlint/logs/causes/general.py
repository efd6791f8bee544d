"""Steps that suit errors of many causes. `{suspects}` stands for the libraries that the error points to."""


class Usual(str):
    """A step for many errors. After a template that has one of its `topics`, in lower case, only `rest` is shown."""

    topics: tuple[str, ...]
    rest: str

    def __new__(cls, text: str, *topics: str, rest: str = "") -> "Usual":
        step = super().__new__(cls, text)
        step.topics, step.rest = topics, rest
        return step


_VERSION_WAS_SAID = ("install the version", "install the older", "another version of", "library versions")
NEWEST_CODE = Usual(
    "If you did not write this code, get its newest version: `git pull`, or update the toolkit with pip. Its authors "
    "may have fixed this.",
    "its newest version",
    "project's newest version",
    "or update the code",
)
OTHER_VERSIONS = Usual(
    "Install the library versions that the project names. If that fails or it names none, try newer and older releases "
    "of its main libraries, such as {suspects}.",
    *_VERSION_WAS_SAID,
    "{requirement}",
    "{caller_package}",
)
# Both in one step, for errors that more often have another cause.
AS_THE_PROJECT = Usual(
    "If you did not write this code, get its newest version, and install the library versions that it names. If that "
    "fails, try newer and older releases of its main libraries, such as {suspects}.",
    *_VERSION_WAS_SAID,
    "{requirement}",
    "pip install -u",
    rest=NEWEST_CODE,
)
COMPARE_COMMAND = (
    "Check that the script, the configuration and the weights are those for this model and task. Start from the "
    "README's command, and add your changes one by one."
)
