"""Everyday Python errors that no other cause names."""

from trainlint.logs.causes import general, seen
from trainlint.logs.causes.areas import (
    lookups,
    misuse,
    old_code,
    own_data,
    own_modules,
    situations,
    subjects,
    toolkits,
    versions,
)
from trainlint.logs.causes.model import Cause, Guess, Seen, because, probably

_KEYWORD = r"(?P<function>[\w.]{1,80})\(\) got an unexpected keyword argument '(?P<name>\w{1,80})'"
_ATTRIBUTE = r"has no attribute '(?P<name>\w{1,80})'"
# The failing package's frames follow those of another package, and not the user's own import.
_IMPORTED_BY_LIBRARY = Seen(r"-packages/(\w+)/.*\n.*-packages/(?!\1/)(\w+)/.*(?:\n.*-packages/\2/.*)*\Z", "stack")

_CALLS = (
    probably(
        r"'(?:module|int|float|str|list|tuple|dict|Tensor|bool)' object is not callable",
        "The name that is called is not a function or a class.",
        "Print its `type()`. Import the class instead of its module, or rename a variable that hides the function.",
    ),
    probably(
        [Seen(r"^(?:NameError|ImportError|SyntaxError)", "head"), seen.RAISED_BY_PACKAGE],
        "The error is inside {caller_package}. This version may have a bug, lack an optional package, or not match "
        "another library or this Python.",
        versions.OTHER_RELEASE,
        Guess(
            "If you do not need {caller_package}, uninstall it.",
            Seen(r"-packages/(?:transformers|numpy)/", "raiser"),
            seen.absent(_IMPORTED_BY_LIBRARY),
        ),
    ),
    because(
        r"load\(\) missing 1 required positional argument: 'Loader'",
        "PyYAML 6 needs a loader.",
        "Write `yaml.safe_load(file)`.",
    ),
    because(
        r"missing 1 required positional argument: 'task'",
        "torchmetrics 0.11 and newer need `task`.",
        'Pass `task="multiclass"` and `num_classes`, or run `pip install "torchmetrics<0.11"`.',
    ),
    probably(
        r"(?:compute_loss|training_step|log|_get_train_sampler"
        r"|_maybe_log_save_evaluate)\(\) (?:got an unexpected keyword argument 'num_items|takes .{1,40} positional)",
        "A subclass of Trainer may override this method with fewer parameters than the installed version of "
        "transformers passes.",
        "Add the new parameters to the override, such as `num_items_in_batch=None`, or `*args, **kwargs`.",
        "Or install the version of transformers that the subclass was written for.",
        unless=Seen(r"lightning\w*/", "stack"),
    ),
    probably(
        r"forward\(\) got an unexpected keyword argument '(?P<name>\w{1,80})'",
        "The model is given `{name}`, and its `forward` has no such parameter.",
        "Remove `{name}` from the batch or the call, or add it to `forward`. With PEFT, check that `task_type` "
        "matches the model.",
        "If the model comes from a library, such as transformers, install the version that the project names.",
    ),
    probably(
        [
            r"\(\) (?:got an unexpected keyword|missing \d+ required|takes \d|takes from|expected at most"
            r"|got multiple values)",
            seen.NAMED_LIBRARY,
        ],
        "The call may go to {caller_package}, whose parameters differ between versions.",
        versions.OTHER_RELEASE,
        "Or compare the call with the installed definition, and rename, add or remove the argument, in the code or in "
        "a saved configuration.",
    ),
    probably(
        [
            r"^TypeError: (?:got an unexpected keyword|missing a required) argument:? '(?P<name>\w{1,80})'",
            Seen(r"signature\.py:|inspect\.py:_?bind ", "raiser"),
        ],
        "A library only passes the arguments on, and `{name}` does not fit the function that gets them.",
        "Compare the call at {frame} with the parameters of the function or the class that it starts, and correct "
        "`{name}`.",
    ),
    probably(
        _KEYWORD,
        "`{function}` has no parameter `{name}`. It may be misspelled, or belong to another version.",
        "Compare the call with the function's definition. Rename or remove `{name}` in the call or in the "
        "configuration, or call the class that has this parameter.",
    ),
    because(
        Seen(r"raise self\.exc_type\(msg\)", "raiser"),
        "A worker had an error, and this old version of torch could not pass it on. This `TypeError` hides it.",
        "Run once with `num_workers=0`.",
        unless=r"^(?!TypeError)|Caught ",
    ),
    probably(
        r"(?P<function>[\w.]{1,80})\(\) missing \d+ required \S+ arguments?: (?P<names>'[^:]{1,120}')",
        "The call of `{function}` lacks {names}.",
        "Pass {names} in the call or in the configuration. If it is a method, call it on an object and not on the "
        "class.",
    ),
    probably(
        r"(?P<function>[\w.]{1,80})\(\) (?:missing \d+ required|takes .{1,40} (?:positional|arguments?)"
        r"|got multiple values)",
        "The call does not match the parameters of `{function}`.",
        "Compare the call with the definition of `{function}`, and pass the arguments by name. `self` counts as one.",
    ),
    probably(
        Seen(
            r"values? to unpack(?!.*got 0).*\n[^=]*,[^=]*= ?(?P<function>(?![\w.]*\b(?:r?split|size|zip|map"
            r"|findContours)\()[\w.]{1,80})\(",
            "statement",
        ),
        "`{function}` returns another number of values than this line takes. That can depend on an option or a "
        "version.",
        "Read what `{function}` returns, and make the variables match, or choose the model and the options that this "
        "line was written for.",
    ),
    probably(
        r"values? to unpack|cannot unpack non-iterable (?!NoneType)",
        "The number of values does not match the number of variables.",
        "Print its `len()` or `.shape`. Make the variables match, or choose the model, the data and the options that "
        "this line was written for.",
        Guess(
            "If it is a line of a data file, check its separator and its number of columns, and remove empty lines.",
            Seen(r"\A(?!.*(?:split\(|\b(?:line|row|fields|parts)\b)).", "call"),
        ),
        Guess(
            "If it is a shape, check the input's dimensions. A grayscale image has no channel axis, and a mask should "
            "have none.",
            seen.absent(Seen(r"\.shape|\.size\(", "raiser")),
        ),
        unless=r"got 0\)|more than 0 values",
    ),
)
_VALUES = (
    because(
        r"cannot be converted to type (?:at|c10)::Half without overflow",
        "A constant, such as the -1e9 of a mask, is outside the range of float16 (±65,504).",
        "Write `torch.finfo(x.dtype).min` instead, or train in bfloat16.",
    ),
    because(
        [
            r"^(?:BrokenPipeError|EOFError|OSError: \[Errno 22\])",
            Seen(r"popen_spawn|reduction\.py:dump|spawn\.py:_main", "stack"),
        ],
        "A new worker process ended before it got the dataset. It may have failed to start, or run out of memory.",
        "Set `num_workers=0`, or use fewer workers.",
        'To use workers, put the training under `if __name__ == "__main__":`.',
    ),
    probably(
        r"^BrokenPipeError",
        "The process at the other end of a pipe has ended. It may be a DataLoader worker.",
        "Run once with `num_workers=0`.",
    ),
    because(
        r"default process group twice",
        "`init_process_group` is called twice, often once by a library.",
        "Call it only `if not dist.is_initialized()`.",
    ),
    probably(
        [r"^OSError: \[(?:Errno 22|WinError 123)\].{1,60}: ?'", seen.WINDOWS],
        "The path may have a character that Windows does not allow, such as `:`, or a backslash that became an escape.",
        "Remove `:`, `*` and `?` from the file's name, and write paths with `/`.",
    ),
    because(
        r"(?:custom code|requires you to execute).*trust_remote_code=True",
        "The model or dataset has its own code, which runs only if you allow it.",
        "If you trust that code, pass `trust_remote_code=True`.",
    ),
    because(
        r"Python integer -?\d+ out of bounds for",
        "NumPy 2 refuses a number that is too large for the array's type.",
        'Convert the array to a larger type first, or run `pip install "numpy<2"`.',
    ),
    probably(
        r"Unable to find (?:address|interface) for|unsupported gloo device",
        "Gloo could not use the network interface that it was given or chose.",
        "Set `GLOO_SOCKET_IFNAME` to an interface that this machine has. On one GPU, start without a launcher.",
    ),
    probably(
        r"mismatch between collectives|log variables are different across GPUs|training graph has changed",
        "The ranks or the steps do not all run the same code. A batch without labels often skips a loss.",
        "Compute every loss in every step. Where one does not apply, use `output.sum() * 0`.",
    ),
    probably(
        r"DDP expects same model|params\[\d+\] in this process with sizes",
        "The ranks may have built different models, or one rank may have wrapped its model at a different time.",
        "Build, freeze and wrap the model once, and in the same way on every rank.",
        "If you already do, the GPUs may not reach each other: try `NCCL_P2P_DISABLE=1`.",
    ),
    because(
        r"not needed when a module doesn't have any parameter",
        "All parameters of the wrapped module are frozen.",
        "Do not wrap a frozen model in DDP, or unfreeze what should train.",
    ),
    probably(
        r"'str' object has no attribute '(?:size|shape|to|cuda|dim|view|float|detach)'|must be Tensor, not str",
        "A string is used as a tensor. Unpacking a dict or a model's output gives its keys, which are strings.",
        'Read its entries by name, such as `batch["labels"]` or `output.logits`. For a Transformers model, '
        "`return_dict=False` gives a tuple.",
    ),
    because(
        [Seen(r"^SyntaxError", "head"), Seen(r"(?i)<!DOCTYPE|<html", "all")],
        "The file is a web page that was saved under the name of a Python file.",
        "Download the raw file, or clone the repository.",
    ),
    because(
        Seen(
            r"^IndentationError|^SyntaxError: (?:EO[LF] while|unexpected EOF|unmatched|closing paren"
            r"|unterminated triple|invalid character|keyword argument repeated|positional argument follows"
            r"|'.' was never|'\w+' outside)",
            "head",
        ),
        "The file has a typing mistake.",
        "Check that line and the one before it for brackets, quotes and indentation.",
    ),
    probably(
        Seen(r"^(?:Syntax|Tab)Error", "head"),
        "This Python cannot parse the file. It may have a typing mistake, or be for another version of Python.",
        "Use the version of Python that the project names.",
        "If you changed the file, check that line and the one before it for brackets, quotes and indentation.",
    ),
    probably(
        r"'type' object is not subscriptable|for \|: '(?:type|types\.GenericAlias|NoneType)'",
        "The code may write type hints for a newer Python.",
        "Use Python 3.10 or newer, or an older version of the package that has this line.",
    ),
    because(
        r"mutable default .{1,200} is not allowed",
        "Python 3.11 refuses this default of a dataclass.",
        "Use Python 3.10, or update the package. In your own code, write `field(default_factory=...)`.",
    ),
    probably(
        r"integer tensors of a single element|only integers, slices"
        r"|float\d*' object cannot be interpreted as an integer"
        r"|indices must be integers or slices, not float"
        r"|slice indices must be int"
        r"|must be tuple of ints, .{0,40}float|^TypeError: .{0,60}randrange",
        "A float may be used as a size or an index.",
        "Write `//` instead of `/`, or convert with `int()`.",
    ),
    probably(
        r"object of type '\w*(?:Iterable|Stream)\w*' has no len",
        "A streamed dataset has no length.",
        "Give the number of steps instead, such as `max_steps`, or turn streaming off.",
    ),
    probably(
        r"(?:list|string|tuple) indices must be integers(?: or slices)?(?:, not '?str|$)",
        "A list or a string is used as a dict. A data file may have another structure than the code expects.",
        "Print that value. If it comes from a file, give the file the format of the project's example. If it is a "
        "model's output, pass `return_dict=True`.",
    ),
    probably(
        Seen(r"attempted relative import|\AImportError: cannot import name '\w+'\n\S+ from \. import ", "all"),
        "A file of a package may have been started as a script.",
        "Start it from the project's root with `python -m package.module`.",
    ),
    because(
        r"Can't get attribute '(?P<name>\w+)' on",
        "The file was pickled with a class `{name}` that this code does not have.",
        "Use the version of the code that saved it, or the weights that belong to this version.",
    ),
    probably(
        r"too many dimensions 'str'|invalid data type 'str'|numpy\.(?:str|object)_|could not convert string to float"
        r"|invalid literal for int",
        "A string or another object cannot be converted to a number.",
        "Print the text and where it comes from. Look for a header, an empty line, a wrong separator or an unexpected "
        "file in the folder. Map class names to numbers.",
        Guess(
            "If the items are arrays of different lengths, pad them to one length.",
            seen.absent(Seen(r"numpy\.object_")),
        ),
    ),
    probably(
        r"\(expected \d+, got 0\)|need more than 0 values|need at least one array|non-empty (?:list of Tensors"
        r"|TensorList)|empty sequence|zero-size array"
        r"|numel\(\) == 0|[Cc]annot choose from an empty|'a' cannot be empty|larger than population"
        r"|cannot sample n_sample"
        r"|a must be (?:non-empty|greater than 0)|pop from (?:an )?empty|no tensor arguments|No objects to concatenate"
        r"|array with 0 sample|arg 3 must not be zero|positive integer (?:steps_per_epoch|total_steps)"
        r"|has insufficient elements|to at least yield one|high <= 0|low >= high|empty range (?:for|in) randrange",
        "A list is empty or too short. Often no data was found, or a filter removed all of it.",
        own_data.FIND_DATA,
        "Check what the code filters out, such as labels in another format, unknown class names or short samples. At "
        "least one batch has to remain.",
    ),
    because(
        r"Legacy autograd function",
        "The function is written in a style that PyTorch 1.5 removed.",
        "Make `forward` and `backward` static methods and call `.apply`, or use the version of torch that the project "
        "names.",
    ),
    because(r"If capturable=False", "PyTorch 1.12.0 cannot resume Adam on a GPU.", "Install torch 1.12.1 or newer."),
    probably(
        r"all elements of (?:input|target) should be between 0 and 1",
        "Binary cross-entropy got a value outside 0 to 1, or NaN.",
        "Use `BCEWithLogitsLoss` on the raw output, and scale masks from 255 to 1.",
        "If it ran for a while first, lower the learning rate, and train in float32 or bfloat16.",
    ),
    because(
        r"does not have a deterministic impl|CUBLAS_WORKSPACE_CONFIG",
        "Deterministic algorithms are on, and this operation has none by default.",
        "Pass `warn_only=True` to `torch.use_deterministic_algorithms`. For cuBLAS, set "
        "`CUBLAS_WORKSPACE_CONFIG=:4096:8`.",
    ),
    because(
        [r"^StopIteration", Seen(r"next\(.{0,40}parameters\(\)", "stack")],
        "Under DataParallel, a replica has no `parameters()`.",
        "Take the type and the device from an input, or use one GPU or DistributedDataParallel.",
    ),
    because(
        r"output_device arguments only work.*parameters \{device\(type='cpu'\)\}",
        "The model is still on the CPU when DDP wraps it.",
        "Call `model.to(local_rank)` first.",
    ),
    because(
        r"device_ids and output_device arguments only work",
        "The model is spread over several GPUs, and DDP needs a whole copy on each.",
        'Remove `device_map="auto"`, or start one process without a launcher.',
    ),
    because(
        r"has no attribute '(?:SIG(?:KILL|HUP|USR\d|ALRM)|fork|getuid|symlink)'|cannot find context for 'fork'"
        r"|cannot instantiate '(?:Posix|Windows)Path'",
        "The code, or the pickled file, is for another operating system.",
        "Run it under Linux or WSL. For a path in a checkpoint on Windows, set `pathlib.PosixPath = "
        "pathlib.WindowsPath` before loading.",
    ),
    probably(
        r"can't set attribute|property '\w+' of .{1,80} has no setter|cannot assign to field",
        "The code assigns to a read-only attribute. An older version of its library may have allowed that.",
        "Install the older version of that library that the project was written for, or do not assign it. In "
        "Lightning, `save_hyperparameters()` replaces `self.hparams = ...`.",
    ),
    probably(
        r"'(?P<owner>\w*Tokenizer\w*)' object " + _ATTRIBUTE,
        "`{owner}` or its caller may be written for another version of transformers, or it may be the wrong tokenizer "
        "for this model.",
        "Install the version of transformers that the model names, or download the model's newest tokenizer code.",
        "If the class sets `{name}`, do that before `super().__init__()`.",
    ),
    probably(
        [
            r"'(?P<owner>\w{1,80})' object " + _ATTRIBUTE,
            Seen(r"torch/nn/modules/(?!module\.py)\w+\.py:\w+ [^\n]*\n[^\n]*:__getattr__ [^\n]*\Z", "stack"),
        ],
        "This `{owner}` may have been pickled by another version of torch, which had no `{name}`.",
        "Install the version of torch that saved the model, or build the model again and load only its `state_dict`.",
    ),
    because(
        [r"'DataParallel' object has no attribute 'module'", Seen(r"/paddle/", "stack")],
        "In Paddle, the model inside `DataParallel` is called `_layers`.",
        "Write `model._layers` instead of `model.module`.",
    ),
    because(
        [r"'DataParallel' object " + _ATTRIBUTE, Seen(r"/paddle/", "stack")],
        "Paddle's `DataParallel` does not have the attributes of the model inside it.",
        "Write `model._layers.{name}`.",
    ),
    because(
        r"'(?P<wrapper>(?:Distributed)?DataParallel)' object " + _ATTRIBUTE,
        "`{wrapper}` does not have the attributes of the model inside it.",
        "Write `model.module.{name}`.",
        unless=r"attribute 'module'",
    ),
    probably(
        r"object has no attribute 'module'",
        "The code expects a wrapper such as DataParallel or DDP, and the model has none in this run.",
        'Write `getattr(model, "module", model)`.',
    ),
    because(
        r"object has no attribute 'no_sync'",
        "Only a wrapper such as DDP has `no_sync`, and the model has none in this run.",
        "Start the run with a launcher, or use `contextlib.nullcontext()` where the model is not wrapped.",
    ),
    because(
        [r"^AttributeError$", Seen(r"/(?:tokenization|feature_extraction)_utils\w*\.py:__getattr__ ", "raiser")],
        "A tokenizer or a processor returns a dict of tensors, and the code uses it as one tensor.",
        'Take an entry, such as `inputs["input_ids"]`, or pass all entries with `**inputs`.',
    ),
    probably(
        r"'Namespace' object " + _ATTRIBUTE,
        "These arguments have no `{name}`. The parser may not define it, or they may come from a checkpoint, a "
        "configuration file or another parser.",
        'Add `parser.add_argument("--{name}")` with a default to the parser that this script uses, or correct the '
        "name.",
        "If the arguments are loaded from a checkpoint or a file, set `{name}` on them after loading, or use the "
        "version of the code that saved them.",
    ),
    because(
        r"'\w*DataLoaderIter' object has no attribute 'next'",
        "PyTorch 1.13 removed `.next()`.",
        "Write `next(iterator)`.",
    ),
    *lookups.OF_NONE,
    probably(
        r"(?|expected Tensor as element \d+ in argument \d+, but got (?P<type>[\w.]+)"
        r"|Could not infer dtype of (?P<type>dict|\w*Image\w*)"
        r"|'(?P<type>tuple|list|dict|\w+Outputs?\w*)' object has no attribute '(?:size|shape|to|cuda|dim|view|float"
        r"|detach"
        r"|log_softmax|backward)'|must be Tensor, not (?P<type>\w+)"
        r"|invalid combination of arguments - got \((?P<type>tuple|list|dict|numpy\.ndarray), Parameter)",
        "A {type} is used where a tensor is expected.",
        "Take the tensor out of it, such as `output[0]` or `output.logits`, or convert it with `torch.tensor`.",
    ),
    probably(
        [r"object " + _ATTRIBUTE, seen.REMOTE_CODE], versions.EXPLANATIONS[0].cause, *versions.EXPLANATIONS[0].steps
    ),
    probably(
        r"partially initialized module '(?P<module>[\w.]{1,80})'",
        "`{module}` is imported again while it is being imported.",
        "Rename any file of yours that has the name of a library. Otherwise move one of the two imports into a "
        "function.",
        "If `{module}` is a library, install it again, in a version that matches the other libraries.",
    ),
    probably(
        r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)' \((?![^)]*-packages)[^)]*__init__\.py\)",
        "The project's package `{module}` has no `{name}`. A `try` in its `__init__.py` may hide the real error.",
        "Import `{name}` from the file that defines it, to see the real error. Then install the package that it names "
        "again.",
        "If no file defines it, get the project's newest version, and install it again with `pip install -e .`.",
    ),
    probably(
        r"cannot import name '(?P<name>\w+)' from '(?P<module>\w+\.[\w.]+)' \((?![^)]*(?:-packages|[/\\][Ll]ib[/\\]))"
        r"[^)]*\.py\)",
        "`{module}` is a file of a source folder and not of an installed library. It has no `{name}`.",
        "Define `{name}` in that file, or import it from the file that has it.",
        "If the file is from another version of the project, get all files of one version.",
    ),
    probably(
        r"cannot import name '\w+' from '(?P<module>[\w.]{1,80})' \(unknown location\)",
        "Python found only a folder called `{module}`, with no `__init__.py`.",
        "Install `{module}` again, in the version that the project names. If a folder of yours has that name, rename "
        "it.",
    ),
    versions.IN_NAMED_MODULE,
    probably(
        r"cannot import name '?(?P<name>\w+)|(?:module|type object) '[\w.]{1,80}' " + _ATTRIBUTE,
        "The imported module or class has no `{name}`. It may be another version, or another module with the same "
        "name.",
        "If it is the project's own, get the project's newest version. If it is a library's, install the version that "
        "the project names, or try a newer and an older one.",
        versions.NOT_HIDDEN,
        "Search the project for `{name}`. Import it from where it is defined, or remove the line if it is not needed.",
    ),
    probably(
        r"'(?P<type>int|float|str|list|tuple|dict|bool|function|Tensor|numpy\.ndarray)' object " + _ATTRIBUTE,
        "The value is of type `{type}`, and the code expects another type, which has `{name}`.",
        "Find where the value is made, and convert it or correct the option that it comes from.",
    ),
    *versions.LIBRARY_CLASSES,
    probably(
        r"'(?P<owner>\w{1,80})' object " + _ATTRIBUTE,
        "This `{owner}` has no `{name}`. The code may have a bug, or set it only for another model type or option.",
        general.NEWEST_CODE,
        "Search the code for where `{name}` is set, and choose the script, the model type or the option that leads "
        "there. If it is set nowhere, set it in `__init__`, or correct or remove the line.",
        unless=r"NoneType",
    ),
    *lookups.OF_KEYS,
    probably(
        r"^NameError: name '(?P<name>\w{1,80})'",
        "`{name}` is not imported or not assigned here.",
        "Import or define `{name}`. In a notebook, run the earlier cells first.",
        "If a `try` or an `if` sets it, find why that did not happen. An earlier error or a missing package may be the "
        "real cause.",
    ),
    probably(
        r"^UnboundLocalError.{1,40}?'(?P<name>\w{1,80})'",
        "`{name}` is set only in a branch that was not taken, or in a loop that never ran.",
        "If an `if` sets `{name}`, give its option one of the values that the code handles, or give `{name}` a value "
        "before the `if`.",
        "If a loop sets it, check that the data was found and fills at least one batch.",
    ),
    probably(
        r"^(?:ZeroDivisionError|StopIteration)",
        "A dataset, a loader or another list may be empty.",
        own_data.FIND_DATA,
        "Add samples, or make the batch size smaller than each split. It also has to be at least the number of GPUs "
        "times the accumulation steps.",
        Guess(
            "If a count or an interval can really be 0, test for that before you divide.",
            Seen("^StopIteration"),
            seen.absent(Seen(r"/|%", "call")),
        ),
    ),
    because(
        [r"'ascii' codec can't decode", Seen(r"(?:pickle|pkl|torch|np)\.load\(|[uU]npickler", "stack")],
        "The file was pickled by Python 2.",
        'Pass `encoding="latin1"` to the load.',
    ),
    because(
        r"'(?P<codec>gbk|charmap|ascii|cp\d+)' codec can't",
        "The text is read or written as {codec}, the system's default.",
        'Pass `encoding="utf-8"` to `open`, or set `PYTHONUTF8=1`.',
    ),
    probably(
        r"'utf-8' codec can't decode",
        "The file or the output is not UTF-8 text.",
        "Check that it is the right file, and save it as UTF-8 or pass its real `encoding`.",
    ),
    probably(
        r"^PermissionError|^IsADirectoryError|Read-only file system",
        "The path cannot be opened. Permission may be missing, it may be a folder, or another program may be using it.",
        "Check the path and its owner, or choose a folder of your own.",
    ),
    probably(
        r"not supported between instances of .{0,20}'str'",
        "A number may still be a string. YAML reads `1e-4` as a string, and argparse gives strings unless `type=` is "
        "set.",
        "Write `1.0e-4`, or convert the value with `float()` or `int()`.",
    ),
    because(
        r"invalid index of a 0-dim", "The code was written for PyTorch 0.3.", "Write `.item()` instead of `.data[0]`."
    ),
    probably(
        r"provide an `offload_folder`|Cannot copy out of meta tensor|is on the meta device|called on meta tensors",
        "Some weights have no data. They may be offloaded, or missing from the checkpoint.",
        'Load without `device_map="auto"` and with `low_cpu_mem_usage=False`, on a GPU with enough free memory.',
        "Under DeepSpeed, use ZeRO stage 2 for a quantized model.",
    ),
    probably(
        r"(?i)cutlassF: no kernel|(?:bf16|bfloat16).{0,40}(?:support|requires)|support.{0,40}(?:bf16|bfloat16)"
        r"|--tf32 requires",
        "The GPU may be older than Ampere, which bfloat16 and TF32 need, or torch may see no GPU.",
        "Use float16 instead: turn `bf16` and `tf32` off, and `fp16` on.",
        "If the GPU is newer, check that `torch.cuda.is_available()` is True.",
    ),
    because(
        r"port=8097",
        "The script sends plots to Visdom, and its server is not running.",
        "Start it with `python -m visdom.server`, or turn the display off in the script's options.",
    ),
    probably(
        r"(?i)invalid hash value|(?:checksum|md5\w*) .{0,20}(?:not match|mismatch|failed)",
        "A downloaded file is incomplete, or is not the expected one.",
        "Delete it from the cache, and download it again, by hand if necessary.",
    ),
    probably(
        r"CalledProcessError: Command \W+(?P<program>[\w./-]{1,80})",
        "The program `{program}` failed, and this error only reports its status.",
        "Run that command by hand to see its own error. Check that `{program}` is installed, in the version that the "
        "project names.",
    ),
    probably(
        r"HTTP Error (?:5|429)|IncompleteRead|CERTIFICATE_VERIFY_FAILED|URLError|ConnectionError|ConnectTimeout",
        "A network connection failed.",
        "If it is a download, get the file on a machine that has access and pass its path, or set `HTTPS_PROXY`.",
    ),
    probably(
        r"HTTP Error 40[34]|40[34] Client Error",
        "The server refused the download. Its address may have changed.",
        "Download the file by hand and pass its path, or update the library that has the address.",
    ),
    probably(
        r"Too many open files",
        "The process has reached its limit of open files.",
        "Lower `num_workers`, close files after use, or raise the limit with `ulimit -n 65536`.",
    ),
    probably(
        r"can't start new thread|Resource temporarily unavailable",
        "The process may have reached its limit of threads or processes.",
        "Lower `num_workers`, set `OMP_NUM_THREADS=1`, and end the processes of earlier runs.",
        unless=r"lock",
    ),
    probably(
        r"unable to lock file",
        "Another process may have this HDF5 file open, or the file system may have no locks.",
        "Close the file in the other process, or set `HDF5_USE_FILE_LOCKING=FALSE`.",
    ),
    probably(
        r"Invalid device string|at start of device string|Device index must not be negative",
        "The name of the device is not valid.",
        "Name one device, such as `cuda:0` or `cpu`. If the number is a local rank of -1, start the run with "
        "`torchrun`.",
    ),
    probably(
        r"NVML_SUCCESS == r",
        "The GPU may be out of memory. On a MIG slice or in some containers, PyTorch then fails while it builds its "
        "report.",
        "Lower the batch size or the input size. If `nvidia-smi` also fails, restart the machine.",
    ),
    probably(
        r"Tensors of the same index must be on the same device",
        "The optimizer's state and the parameters have different devices or types.",
        "Move and cast the model before you build the optimizer and load its state. Or pass `foreach=False` and "
        "`fused=False`.",
    ),
    probably(
        r"^NotImplementedError:?$",
        "The code has no branch for the value of an option, or a subclass lacks this method.",
        "Read the code above the `raise`, and set the option to a value that it handles. In a subclass, check the "
        "method's name and indentation.",
    ),
    because(
        r"context has already been set",
        "The start method of new processes is set twice.",
        "Pass `force=True` to `set_start_method`.",
    ),
    probably(
        r"input tensor is too large|INT_MAX|canUse32BitIndexMath|32-bit index"
        r"|integer multiplication overflow",
        "A tensor may have more elements than this operation supports.",
        "Lower the batch size or the input size.",
    ),
    probably(
        r"^\S*wandb\S*Error|api_key not configured",
        "Weights & Biases failed, and the run does not need it.",
        "Run `wandb login` and check the `entity` in the settings, or set `WANDB_MODE=offline`.",
    ),
    probably(
        r"Failed to load audio|sndfile library|contains data in an unknown format|NoBackendError"
        r"|find appropriate backend|Only .RIFF|No audio I/O backend",
        "No installed library could read this audio file.",
        "Install `soundfile` and FFmpeg, and check that the file exists and is not damaged.",
    ),
    probably(
        r"instantiate the backend tokenizer",
        "The tokenizer could not be built from the model's files.",
        "Run `pip install sentencepiece`, and check that all of the tokenizer's files were downloaded.",
    ),
    probably(
        r"Resource \S+ not found|\[E050\]",
        "A language resource of NLTK or spaCy is not installed.",
        "Download the one that the error names: `nltk.download(NAME)`, or `python -m spacy download NAME`.",
    ),
    probably(
        r"JSON serializable",
        "A tensor, a NumPy value or another object is written to JSON.",
        "Convert it first, with `.item()`, `.tolist()` or `.to_dict()`.",
    ),
    probably(
        Seen(r"assert .{0,40}box\w*\[[:.]+, ?2:?\] ?>=?", "raiser"),
        "A box ends before it starts. It may lie outside the image, or the model's output may be NaN.",
        "For labels, clip the boxes to the image, do not subtract 1 from a coordinate of 0, and delete the dataset's "
        "cache.",
        "For predictions, lower the learning rate, and turn mixed precision off.",
    ),
    probably(
        Seen(r"assert .{0,80}cuda\.(?:is_available|device_count)", "raiser"),
        "The process sees no GPU, or fewer GPUs than the settings ask for.",
        "Print `torch.cuda.device_count()`. If it is 0, install a CUDA build of torch. Otherwise ask for fewer GPUs.",
    ),
    probably(
        Seen(r"assert .{0,80}(?:\.(?:exists|isfile|isdir|is_file|is_dir)\(|\b(?:img|im|image) is not None)", "raiser"),
        "A file or folder was not found.",
        "Print the path in that check. Correct it, or create the file.",
    ),
    probably(
        r"^TypeError: .*(?:not supported between|item assignment|is required \(got|not supported for the input types"
        r"|[Cc]annot cast|bad (?:operand|argument) type|is not (?:iterable|subscriptable|callable)|unsupported operand"
        r"|unhashable|has no len"
        r"|expected np\.ndarray|indices must be|can only concatenate|can't multiply seq"
        r"|invalid combination of arg|must be .{1,40}, not )",
        "A value has another type than this line expects.",
        "Print the `type()` of each value on that line. Convert the wrong one, or correct the option or the data that "
        "it comes from.",
    ),
    probably(
        Seen(r"^\S+ (?P<code>assert (?=.*(?:len\(.{1,80}\) ?(?:>=? ?[01]|!= ?0)\b|num\w* ?> ?0)).{1,160})", "raiser"),
        "The check `{code}` failed.",
        own_data.FIND_DATA,
    ),
    probably(
        Seen(r"^\S+ (?P<code>assert len\((?P<first>[^()]{1,60})\) ?== ?len\((?P<second>[^()]{1,60})\))", "raiser"),
        "The check `{code}` failed.",
        "Print `{first}` and `{second}`. If they come from data files, each sample needs exactly one entry in both.",
    ),
    probably(
        Seen(r"^\S+ (?P<code>assert (?!isinstance\($|\($).{1,160})", "raiser"),
        "The check `{code}` failed.",
        "Print the values in that check, and change the option or the data that they come from.",
    ),
)

UNCAUGHT = Cause(
    "uncaught-exception",
    "else",
    "The run ended with an error that has no rule of its own.",
    signs=(),
    sample="Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\nKeyError: 'lr'",
    facts=(
        versions.KNOWN_CHANGE,
        own_modules.STRAY_COPY,
        *old_code.EXPLANATIONS,
        *toolkits.EXPLANATIONS,
        *own_data.EXPLANATIONS,
        *lookups.OF_SETTINGS,
        *misuse.EXPLANATIONS,
        situations.OLD_BUILD,
        *_CALLS,
        *_VALUES,
        *subjects.EXPLANATIONS,
    ),
    context=situations.OF_ANY_ERROR,
    causes=(),
    steps=(
        general.AS_THE_PROJECT,
        general.COMPARE_COMMAND,
        "Try the simplest setup: one GPU, `num_workers=0`, a small batch and no mixed precision. If that works, change "
        "back one setting at a time.",
        "Look at the values on the last line of your own code in the traceback: `python -m pdb -c continue SCRIPT`.",
    ),
    links=("https://docs.python.org/3/library/pdb.html",),
    quotes_hint=True,
)
