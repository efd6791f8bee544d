"""Loading and saving weights."""

from trainlint.logs.causes import links, seen, steps
from trainlint.logs.causes.model import Cause, Fact, Guess, Seen, Sign, because, perhaps, probably

_LOADING = ("torch/serialization.py", "paddle/framework/io.py")
_READING = ("serialization.py:load", "serialization.py:_legacy_load", "serialization.py:_load", "framework/io.py:load")
# The quick fix of release 0.1 wrote `load_checked` into users' scripts. Its errors start with the file's path.
_HELPER = (":load_checked",)
_HELPER_FINDS = ("is cut short", "is empty", "is a Git LFS pointer", "is a safetensors file", "is a web page")
_NOT_LOADED = r"^[\w.]+: (?P<file>.{1,300}?) cannot be loaded: "
_FILE_NOT_LOADED = Fact(_NOT_LOADED, "The file is {file}.", within="head")

CAUSES = (
    Cause(
        "checkpoint-corrupt",
        "checkpoints",
        "The file that was being loaded is damaged, or is not a checkpoint.",
        signs=(
            "PytorchStreamReader failed",
            "unexpected EOF, expected * more bytes",
            "storage has wrong size",
            "storage has wrong byte size",
            "Invalid magic number; corrupt file",
            "Error while deserializing header",
            "Unable to load weights from pytorch checkpoint",
            "Weights only load failed * Unsupported operand",
            "You seem to have cloned a repository without having git-lfs",
            Sign("EOFError", _LOADING),
            Sign("invalid load key", _LOADING),
            Sign("pickle data was truncated", _LOADING),
            Sign("[Errno 22] Invalid argument", _READING),
            "paddle.load can not parse the file",
            "is damaged: * checksum * is wrong",
            *(Sign(problem, _HELPER) for problem in _HELPER_FINDS),
        ),
        sample="RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory",
        facts=(
            because(
                r"locating file constants\.pkl",
                "`torch.jit.load` got a file that `torch.save` wrote.",
                "Load it with `torch.load`, or export the model with `torch.jit.save` first.",
            ),
            Fact(
                rf"^RuntimeError: (?!Cannot load)(?P<error>.{{1,300}}? (?:{'|'.join(_HELPER_FINDS)}|is damaged))",
                "{error}.",
                within="head",
            ),
            _FILE_NOT_LOADED,
            Fact(
                r"(?:Cannot load|\[Errno 22\] Invalid argument:) (?:\w{0,20}Path\()?'?(?P<file>.{1,300}?)(?:'|:(?: "
                r"|$))",
                "It is {file}.",
                step="Check {file} itself. Downloading other files again will not help.",
                within="head",
            ),
            Fact(
                r"load(?:_file)?\( ?(?:f=|filename=)?(?! ?\w{1,40}=)"
                r"(?P<code>(?:[^()\[\],]|\([^()]{0,120}\)|\[[^\[\]]{0,120}\]){1,160})[,)]",
                "It is the file in `{code}`, loaded at {frame}.",
                step="Print `{code}` at {frame} and check that file. Downloading other files again will not help.",
                within="call",
            ),
            Fact(r"(?P<code>.{1,200})", "The load that failed comes from `{code}` at {frame}.", within="call"),
            Fact(
                r"operand 118|load key, 'v'|git-lfs|Git LFS|HeaderTooLarge|header too large",
                cause="It may be a Git LFS pointer: a few lines of text that point to the real file. "
                "`weights_only=False` will not help.",
                step="Run `git lfs install && git lfs pull`, or download the file itself.",
            ),
            Fact(
                r"operand 60|load key, '<'",
                cause="It is a web page, such as a login or error page, saved under the checkpoint's name.",
            ),
            Fact(r"^EOFError", cause="The file is empty, or nearly so."),
        ),
        causes=(
            "A download or copy may have been interrupted.",
            "The job may have been killed or the disk may have become full during saving, or several ranks may have "
            "saved to the same path.",
        ),
        steps=(
            "Compare the file's size and checksum with its source. Download it again, or resume from an earlier one.",
            "Save on one rank, to a temporary name, and then `os.replace` it.",
        ),
        links=(links.LOAD,),
    ),
    Cause(
        "checkpoint-weights-only",
        "checkpoints",
        "`torch.load` refused a file that holds more than tensors, which is the default in PyTorch 2.6 and newer.",
        signs=(
            "Weights only load failed",
            # 149 opens every pickle of protocol 4 or 5. Damage gives other numbers.
            "Weights only load failed * Unsupported operand 149",
            "Unsupported global: GLOBAL",
            "Cannot use weights_only=True",
        ),
        sample="_pickle.UnpicklingError: Weights only load failed. This file can still be loaded.\n"
        "\tWeightsUnpickler error: Unsupported global: GLOBAL argparse.Namespace was not an allowed global by default.",
        facts=(
            Fact(_NOT_LOADED + r".*?GLOBAL (?P<name>[\w.]{1,120})", "The file {file} holds a {name}."),
            _FILE_NOT_LOADED,
            Fact(
                r"GLOBAL (?P<name>[\w.]{1,120})",
                "It holds a {name}.",
                step="Allow that one before the load: `torch.serialization.add_safe_globals([{name}])`.",
            ),
            Fact(
                r"Unsupported operand 149\b",
                "It was saved with a pickle protocol that this load cannot read. The file may be undamaged.",
                cause="It was saved with `pickle_protocol=4` or 5, or with `pickle.dump`.",
                step="Save it again with `torch.save` and no `pickle_protocol`.",
            ),
        ),
        causes=(
            "Arguments, NumPy values or a whole model may have been saved along with the weights.",
            "If the error names no class, the file may be a Git LFS pointer, a web page or safetensors, which give "
            "the same error.",
        ),
        steps=(
            "Pass `weights_only=False`, but only for a file that you trust: it can then run any code.",
            Guess(
                "If the error names no class, look at the file's size and its first bytes (`head -c 100`).",
                Seen("GLOBAL "),
            ),
        ),
        links=(links.LOAD,),
    ),
    Cause(
        "checkpoint-device-unavailable",
        "checkpoints",
        "The checkpoint was saved from a GPU that this process does not have.",
        signs=("Attempting to deserialize object on", "don't know how to restore data location"),
        sample="RuntimeError: Attempting to deserialize object on CUDA device 3 but torch.cuda.device_count() is 1.",
        facts=(
            _FILE_NOT_LOADED,
            Fact(
                r"device (?P<gpu>\d+) but torch.cuda.device_count\(\) is (?P<count>\d+)",
                "It asks for GPU {gpu}, and there are {count}.",
            ),
            Fact(r"is_available\(\) is False", "No GPU is available here."),
        ),
        causes=("`torch.load` puts tensors back on the device that they were saved from.",),
        steps=('Pass `map_location="cpu"` to the load.', "If there should be a GPU, check `nvidia-smi` in the job."),
        links=(links.LOAD,),
    ),
    Cause(
        "state-dict-key-mismatch",
        "checkpoints",
        "The names in the checkpoint do not match those in the model.",
        signs=(
            "in loading state_dict for",
            "Missing key(s) in state_dict",
            "Unexpected key(s) in state_dict",
            "loaded state dict has a different number of parameter groups",
            "loaded state dict contains a parameter group that doesn't match",
        ),
        sample="RuntimeError: Error(s) in loading state_dict for Net:\n"
        '\tMissing key(s) in state_dict: "fc.weight".\n\tUnexpected key(s) in state_dict: "module.fc.weight".',
        facts=(
            because(
                r"parameter group",
                "It is the optimizer's state, and it was saved with different trainable parameters.",
                "Freeze the same layers (`requires_grad`) and build the same groups as in the saved run, or load only "
                "the model's weights.",
            ),
            because(
                r'Unexpected key\(s\) in state_dict: "[\w.]*position_ids"\.',
                "transformers 4.31 stopped saving `position_ids`.",
                "Delete that key from the state dict, or load with `strict=False`.",
            ),
            Fact(
                r'Missing key\(s\) in state_dict: "(?P<missing>[^"]{1,120})".{0,4000}?Unexpected key\(s\) in '
                r"state_dict: "
                r'"(?P<unexpected>[^"]{1,120})"',
                'The model expects "{missing}", and the checkpoint has "{unexpected}".',
            ),
            Fact(
                r'Missing key\(s\) in state_dict: "(?P<key>[^"]{1,120})"',
                'The first key that the checkpoint lacks is "{key}".',
            ),
            Fact(
                r'Unexpected key\(s\) in state_dict: "(?P<key>[^"]{1,120})"',
                'The first key that the model lacks is "{key}".',
            ),
            Fact(
                r'Unexpected key\(s\) in state_dict: "(?P<prefix>module\.|_orig_mod\.)',
                cause="It was saved from a wrapped model (DataParallel, DDP or `torch.compile`), which adds "
                "`{prefix}`.",
                step='Strip the prefix: `{{k.removeprefix("{prefix}"): v for k, v in state.items()}}`.',
            ),
            Fact(
                r'Missing key\(s\) in state_dict: "module\.',
                step="Load into `model.module`, or load before wrapping the model.",
            ),
            Fact(
                r'Unexpected key\(s\) in state_dict: [^.]{0,200}?"(?P<key>state_dict|model|model_state_dict)"',
                cause="The file is a whole training state, and the weights are one entry of it.",
                step='Load `checkpoint["{key}"]`.',
            ),
        ),
        causes=("The model and the checkpoint may come from different configurations or versions of the code.",),
        steps=(
            "Load the checkpoint that belongs to this model, with the configuration and the versions that saved it.",
            "Compare both lists of keys. Use `strict=False` only for layers that are meant to be new.",
            steps.AS_THE_PROJECT,
        ),
        links=(links.SAVING,),
    ),
    Cause(
        "state-dict-shape-mismatch",
        "checkpoints",
        "A weight in the checkpoint has a different shape in the model.",
        signs=(
            "in loading state_dict for * size mismatch for",
            "in loading state_dict for * While copying the parameter named",
            "size mismatch for * copying a param",
            "Trying to set a tensor of shape * this look",
            "Cannot load * expected shape * but got",
            "Shape not match * while loading",
        ),
        sample="RuntimeError: Error(s) in loading state_dict for Net:\n"
        "\tsize mismatch for fc.weight: copying a param with "
        "shape torch.Size([1000, 512]) from checkpoint, the shape in current model is torch.Size([10, 512]).",
        facts=(
            because(
                r"torch\.Size\(\[0\]\)",
                "A weight is empty. Under ZeRO stage 3 or FSDP, weights are empty until they are gathered.",
                "Save with `stage3_gather_16bit_weights_on_model_save`, or convert with `zero_to_fp32.py`. Load the "
                "weights before the model is sharded.",
            ),
            probably(
                r"mismatch for \S*(?:embed_tokens|lm_head|word_embeddings|wte)",
                "The vocabulary may have had a different size in the saved run.",
                "Load the tokenizer of that run, and call `model.resize_token_embeddings(len(tokenizer))` before the "
                "weights are loaded.",
                "Check that the base model is the one that was trained.",
            ),
            perhaps(
                r"mismatch for \S*lora_[AB]",
                "The adapter may have another rank, or belong to another base model.",
                "Use the `r` and the base model in its adapter_config.json.",
            ),
            perhaps(
                Seen(r":from_pretrained ", "stack"),
                "",
                "For a new head, pass `ignore_mismatched_sizes=True`.",
                unless=seen.PEFT,
            ),
            Fact(
                r"mismatch for (?P<key>\S{1,160}): [^\[]{1,80}(?P<saved>\[[\d, "
                r"]{0,60}\])[^\[]{1,100}(?P<expected>\[[\d, ]{0,60}\])",
                "{key} is {saved} in the checkpoint and {expected} in the model.",
            ),
        ),
        causes=(
            "The number of classes, the vocabulary, the image size or the model's width may differ from the saved run.",
        ),
        steps=(
            "Build the model with the checkpoint's configuration, or get the checkpoint that belongs to this "
            "configuration.",
            "To fine-tune with a new head, delete those keys and then load with `strict=False`. That option alone "
            "does not skip them.",
            steps.AS_THE_PROJECT,
        ),
        links=(links.SAVING,),
    ),
    Cause(
        "disk-full",
        "checkpoints",
        "A file could not be written. Usually the disk or your quota is full.",
        signs=(
            "No space left on device",
            "Disk quota exceeded",
            "PytorchStreamWriter failed writing",
            "inline_container.cc * unexpected pos",
            "Not enough disk space",
            Sign("Unknown error -1", ("serialization.py:_save", "serialization.py:_legacy_save")),
        ),
        sample="OSError: [Errno 28] No space left on device",
        facts=(Fact(r"(?:device|exceeded): '(?P<path>[^']{1,300})'", "It was {path}."),),
        causes=("Old checkpoints may fill the disk.", "Caches may fill the home folder or /tmp."),
        steps=(
            "Check `df -h`, `df -i` and `quota -s` for that folder. Keep fewer checkpoints, and move `HF_HOME` and "
            "`TMPDIR`.",
            "Do not resume from the file that was being written: it is incomplete.",
        ),
        links=(links.SAVING,),
    ),
)
