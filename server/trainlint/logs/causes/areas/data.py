"""Loading data, and the worker processes that do it."""

from trainlint.logs.causes import links, seen, steps
from trainlint.logs.causes.explanations import paths
from trainlint.logs.causes.model import PATH, Cause, Fact, Guess, Seen, Sign, because, perhaps, probably
from trainlint.logs.causes.steps import Usual
from trainlint.logs.events import Weight

_HANDOVER = ("rebuild_storage_fd", "resource_sharer.py")
_LOADER = ("utils/data/", "torch/multiprocessing/", "multiprocessing/queues.py", "multiprocessing/reduction.py")
_NO_WORKERS = "Run once with `num_workers=0`: you will then see the worker's full error."
PADDLEREC_READER = ("paddlerec/core/utils/dataloader_instance.py", "paddlerec/core/trainers/framework/dataset.py")

CAUSES = (
    Cause(
        "dataloader-fd-sharing",
        "data",
        "A DataLoader worker could not pass its tensors to the main process through file descriptors.",
        signs=(
            Sign("unable to open shared memory object * in read-write mode", unless=("No such file",)),
            Sign("Too many open files", ("resource_sharer.py",)),
            Sign("FileNotFoundError", _HANDOVER, weight=Weight.LOST_PEER),
            "received 0 items of ancdata",
            "Too many open files. Communication with the workers",
            Sign("Too many open files", _LOADER),
            "unable to open shared memory object * Too many open files",
            Sign("unable to mmap * Cannot allocate memory", _HANDOVER),
        ),
        sample="RuntimeError: received 0 items of ancdata",
        facts=(
            perhaps(
                r"read-write mode|Errno 24", "", "Raise the limit of open files before the run: `ulimit -n 65536`."
            ),
            Fact(
                r"^FileNotFoundError",
                "The missing file is the worker's socket in the temporary folder, not a data file.",
                "The temporary folder may have been emptied during the run, or the worker may have just died. Some "
                "clusters empty it when another of your jobs ends on the same node.",
                "Give the job a temporary folder of its own, on a short local path: "
                "`export TMPDIR=$(mktemp -d -p /dev/shm)`, or the scratch folder that your cluster provides.",
            ),
            Fact(
                r"ancdata|Too many open",
                "The process ran out of open files: each tensor that is kept from a batch keeps one file open.",
                "Batches, or parts of them, may be kept in a list.",
                "Keep `tensor.clone()` or `.tolist()` instead of a batch's own tensors.",
            ),
        ),
        causes=("The limit of open files may be too low for this many workers, or this many tensors in a batch.",),
        steps=(
            'Call `torch.multiprocessing.set_sharing_strategy("file_system")` at the top of the training script, '
            "outside the main guard. It needs no socket or descriptors, but can leave files in /dev/shm.",
            "Lower `num_workers` (0 needs no sharing at all), or raise the limit with `ulimit -n 65536`.",
        ),
        links=(links.SHARING, "https://github.com/pytorch/pytorch/issues/973"),
    ),
    Cause(
        "dataloader-file-system-sharing",
        "data",
        "A tensor's file in shared memory disappeared while workers shared it with the `file_system` strategy.",
        signs=(
            "unable to open shared memory object * No such file or directory",
            "could not unlink the shared memory file",
            "Shared memory manager connection has timed out",
            "torch_shm_manager",
        ),
        sample="RuntimeError: unable to open shared memory object </torch_310_36_102> in read-write mode: "
        "No such file or directory (2)",
        facts=(Fact(r"(?P<file>/torch_\w{1,60})", "The file was {file}."),),
        causes=(
            "A worker's file may have been removed before the main process opened it, which `file_system` sharing "
            "allows.",
            "systemd's `RemoveIPC` can empty your part of /dev/shm when your last login to the node ends.",
        ),
        steps=(
            'Remove `set_sharing_strategy("file_system")` and raise the limit of open files: `ulimit -n 65536`.',
            "Ask for `RemoveIPC=no` in logind.conf, or run `loginctl enable-linger`.",
        ),
        links=(links.SHARING, "https://github.com/KatherLab/MediSwarm/issues/574"),
    ),
    Cause(
        "shared-memory-exhausted",
        "data",
        "Shared memory, through which workers pass their batches, ran out.",
        signs=(
            "Couldn't open shared file mapping",
            "Couldn't open shared event",
            "DataLoader worker * killed by signal: Bus error",
            Sign("DataLoader worker * exited unexpectedly", clue="bus-error", weight=Weight.STOP),
            Sign("Unexpected bus error encountered in worker", weight=Weight.STOP),
            "unable to write to file </torch_",
            "unable to allocate shared memory",
            Sign("No space left on device", ("multiprocessing/synchronize.py", "_share_fd_cpu_", "_new_shared")),
            "NCCL * Error while creating shared memory segment",
            "NCCL error * /dev/shm/nccl * No space left on device",
            "insufficient shared memory",
            "DataLoader process (pid 1. If run DataLoader by",  # Paddle puts its hint in the pid's place
            Sign(signal="BUS", weight=Weight.STOP),
        ),
        sample="RuntimeError: DataLoader worker (pid 412) is killed by signal: Bus error.",
        facts=(
            because(
                seen.WINDOWS,
                "On Windows, workers share their batches through the paging file, which may be full.",
                "Lower `num_workers` or the batch size, or enlarge the paging file.",
            ),
            Fact(r"^(?!.{0,400}?(?:worker|shared|shm|torch_))", "That is the usual meaning of a bus error."),
        ),
        causes=(
            "/dev/shm may be small: in a container it is 64 MB unless it is set.",
            "`num_workers` times `prefetch_factor` batches may not fit, or killed runs may have left files there.",
        ),
        steps=(
            "Look at `df -h /dev/shm`. Start Docker with `--shm-size=16g` or `--ipc=host`. On Kubernetes, mount an "
            "`emptyDir` with `medium: Memory` there.",
            "Lower `num_workers`, `prefetch_factor` or the batch size.",
        ),
        links=(links.SHARING, links.NCCL + "#sharing-data"),
    ),
    Cause(
        "dataloader-worker-killed",
        "data",
        "A DataLoader worker died without an error of its own.",
        signs=(
            Sign("DataLoader worker * is killed by signal", weight=Weight.STOP),
            Sign("DataLoader worker * is killed by signal: Terminated", weight=Weight.LOST_PEER),
            Sign("DataLoader worker * exited unexpectedly", weight=Weight.STOP),
            Sign("DataLoader * workers exit unexpectedly", weight=Weight.STOP),
            Sign("DataLoader process * exited unexpectedly", weight=Weight.STOP),
            Sign("DataLoader process * exited is killed by signal", weight=Weight.STOP),
            Sign("DataLoader process * exited is killed by signal: Terminated", weight=Weight.LOST_PEER),
            Sign("Unexpected segmentation fault encountered in worker", weight=Weight.LOST_PEER),
        ),
        sample="RuntimeError: DataLoader worker (pid 412) is killed by signal: Killed.",
        facts=(
            because(
                seen.WINDOWS,
                "On Windows each worker runs the script again, and one of them failed or ran out of memory.",
                "Set `num_workers=0`. If the worker had an error, you will then see it.",
                'To use workers, put the training under `if __name__ == "__main__":`, and enlarge the paging file.',
            ),
            probably(
                r"signal: Terminated",
                "It got SIGTERM, so a user, a launcher or the scheduler may have stopped it.",
                "Look for an earlier error in the other ranks' logs. If there is none, check who stopped the job.",
            ),
            because(
                r"unexpectedly with exit code 1\b",
                "It ended by itself. It may have failed to start, or the dataset may call `exit()`.",
                _NO_WORKERS,
            ),
            Fact(r"signal: Killed", "It got SIGKILL, which is how the kernel ends a process when RAM runs out."),
            Fact(
                r"signal: (?P<signal>Segmentation fault|Aborted|Floating point exception)",
                "It crashed in native code: {signal}.",
                "A library that the dataset calls may crash on one sample, or not be safe after a fork (OpenCV, HDF5).",
                "Open files and decoders inside the worker, and call `cv2.setNumThreads(0)` there.",
            ),
        ),
        causes=(
            "The machine or the job may have run out of RAM or of shared memory. Each worker ends up with its own copy "
            "of Python lists.",
        ),
        steps=(
            "Lower `num_workers`, or ask for more memory (in Docker, also `--shm-size`). `dmesg -T` or `sacct -o "
            "MaxRSS` shows whether it ran out.",
            _NO_WORKERS,
            "Keep large indexes in NumPy arrays instead of lists and dictionaries.",
        ),
        links=(links.DATA,),
    ),
    Cause(
        "unpicklable-object",
        "data",
        "An object cannot be pickled, so it cannot be sent to another process or saved.",
        signs=(
            "Can't pickle",
            "cannot pickle",
            "Can't get local object",
            "objects cannot be pickled",
            "ctypes objects containing pointers",
            Sign("Can't get attribute", ("spawn.py:_main",)),
        ),
        sample="AttributeError: Can't pickle local object 'main.<locals>.<lambda>'",
        facts=(
            perhaps(
                [seen.WINDOWS, Seen(r"dataloader\.py", "stack")],
                "On Windows the dataset is pickled for each worker.",
                "Set `num_workers=0`.",
            ),
            Fact(
                r"(?:pickle|get) (?:local object |attribute )?(?P<name>'[^']{1,120}'|<[^>]{1,120}>+)", "It is {name}."
            ),
        ),
        causes=(
            "A lambda, a nested function, or an open file or lock may be part of the dataset, its transforms or the "
            "model.",
        ),
        steps=(
            "Use a function or class at module level (`functools.partial` for arguments), and open files in the "
            "worker.",
            "Save `state_dict()` instead of whole objects. For a DataLoader, `num_workers=0` pickles nothing.",
            steps.AS_THE_PROJECT,
        ),
        links=(links.START_METHODS,),
    ),
    Cause(
        "missing-main-guard",
        "data",
        "A new process imported the script and began to start processes again, because the script has no main guard.",
        signs=("An attempt has been made to start a new process before",),
        sample="RuntimeError:\n        An attempt has been made to start a new process before the\n"
        "        current process has finished its bootstrapping phase.",
        causes=(
            "New processes import the script again on Windows and macOS, under `mp.spawn`, and in Python 3.14 "
            "and newer.",
        ),
        steps=('Move the training code into a function, and call it under `if __name__ == "__main__":`.',),
        links=(links.START_METHODS,),
    ),
    Cause(
        "cuda-fork-reinit",
        "data",
        "A forked process used CUDA after its parent had already initialized it.",
        signs=(
            "Cannot re-initialize CUDA in forked subprocess",
            Sign("CUDA error: initialization error", ("_worker_loop",)),
        ),
        sample="RuntimeError: Cannot re-initialize CUDA in forked subprocess.",
        causes=(
            "The dataset or `collate_fn` may use the GPU inside a worker, or the code may start processes after it has "
            "used the GPU.",
        ),
        steps=(
            Guess(
                "Return CPU tensors from the dataset, and move the batch in the training loop. Or set `num_workers=0`.",
                Seen(r"notebook_launcher|:start_processes |pool\.py:worker ", "stack"),
            ),
            'If a new process must use the GPU, call `torch.multiprocessing.set_start_method("spawn")` first. In a '
            "notebook, use no GPU before the launcher starts.",
        ),
        links=(links.DATA, links.START_METHODS),
    ),
    Cause(
        "batch-collate-mismatch",
        "data",
        "The samples of one batch could not be stacked.",
        signs=(
            Sign("stack expects each tensor to be equal size", ("collate",)),
            Sign("Sizes of tensors must match", ("collate",)),
            Sign("all input arrays must have the same shape", ("collate",)),
            "Trying to resize storage that is not resizable",
            "each element in list of batch should be of equal size",
            "batch must contain tensors, numpy arrays",
            "Unable to create tensor, you should probably activate",
        ),
        sample="RuntimeError: each element in list of batch should be of equal size",
        facts=(
            probably(
                r"Unable to create tensor",
                "The sequences may differ in length, or a column may still be text.",
                "Tokenize with `truncation=True, padding=True`, and drop the text columns with `remove_columns`. "
                "Labels have to be numbers.",
                "For labels that are sequences, use `DataCollatorForSeq2Seq` or `DataCollatorForTokenClassification`.",
            ),
            because(
                r"found <class 'PIL",
                "The dataset returns images, not tensors.",
                "Add `transforms.ToTensor()` to its transform.",
            ),
            because(
                r"found <class 'NoneType",
                "The dataset returned None for a sample or a field.",
                "Make `__getitem__` return a value on every path, and check the file of that sample.",
            ),
            Fact(
                r"got (?P<shape>\[[\d, ]{0,60}\]) at entry \d+ and (?P<other>\[[\d, ]{0,60}\])",
                "One has the shape {shape} and another {other}.",
            ),
            Fact(
                r"found <class '(?P<type>[\w.]{1,80})'>",
                "A sample holds a {type}, which is not a tensor, an array or a number.",
            ),
        ),
        causes=(
            "Images may differ in size or in channels (grayscale, RGBA), or sequences or lists of boxes in length.",
        ),
        steps=(
            steps.ONE_SHAPE,
            "If the samples have to differ, pass a `collate_fn` that pads them or keeps them in a list.",
            "If only one sample differs, it may be damaged. Find it with `batch_size=1`, and remove it.",
            steps.AS_THE_PROJECT,
        ),
        links=(links.DATA,),
    ),
    Cause(
        "dataset-empty",
        "data",
        "The dataset has no samples.",
        signs=(
            "No labels found",
            "No labels in * train",
            "No training data",
            "not found any * record in",
            "Cannot find valid samples",
            "Cannot find valid image after",
            "No Images in train dataset",
            "no valid images",
            "num_samples should be a positive integer",
            "Found 0 files in subfolders",
            "Found 0 images in subfolders",
            "Found no valid file for the classes",
            "Couldn't find any class folder",
            "dataset is empty",
            "Error: No images found",
            "Error: No data found",
            "Error: No video found",
            "Error: No files found",
            "Error: No samples found",
            "With n_samples=0, test_size",
        ),
        sample="ValueError: num_samples should be a positive integer value, but got num_samples=0",
        facts=(
            probably(
                r"No labels",
                "The label files may not be where the code looks for them, or may have another format.",
                "Put them in a folder `labels` beside `images`, with the images' names. Use absolute paths, and "
                "delete the `.cache` files.",
            ),
            perhaps(
                seen.PADDLE,
                "The dataset may be smaller than one batch, which `drop_last` then drops.",
                "Lower the batch size, or set `drop_last: False`.",
            ),
            perhaps(
                r"subfolders|class folder|valid file for the classes",
                "`ImageFolder` needs one subfolder for each class.",
                "Put the images in `ROOT/CLASS/`, and pass `ROOT`.",
            ),
            Fact(r"(?:subfolders of:|class folder in) (?P<folder>\S{1,200}?)[.,]?(?: |$)", "It looked in {folder}."),
        ),
        causes=(
            "The data path or the file pattern may match nothing from this working folder.",
            "A filter may drop every sample.",
        ),
        steps=(
            "Print `len(dataset)` and the absolute path that it reads. Correct the path, and give the folder the "
            "layout and the file extensions that the code expects.",
            "Check that the labels have the expected format and class names. The code may skip all other samples.",
            "If the project has a preprocessing step, run it again, and delete old cache files.",
        ),
        links=(links.DATA,),
    ),
    Cause(
        "file-not-found",
        "data",
        "A file or folder does not exist.",
        signs=(
            Sign("does not exist!", ("ppocr/data/",)),
            ".pdparams does not exist",
            "FileNotFoundError",
            "No such file or directory",
            "NotADirectoryError",
            "Parent directory * does not exist",
            "Cannot save file into a non-existent directory",
            "(NotFound) Cannot open file",
            "NotFoundError: Cannot open file",
            "Error: The path * is not a valid",
            "Error no file named",
            "!_src.empty() in function",
            "!ssize.empty() in function",
            "Error: * file * does not exist",
            "Error: * path * not exist",
            "Error: * dir * not exist",
            "Error: * file * not exist",
            "Error: * folder * not exist",
            "Error: * file * not found",
            "Error: * file * cannot be found",
            "Error: * is not a checkpoint file",
            "WinError 3]",
            "Error opening * System error",
            "Error: * is not a directory",
            "Dataset not found",
            "images not found * missing path",
            "does not appear to have a file named",
            "No valid checkpoint found in",
            Sign("cannot unpack non-iterable NoneType", PADDLEREC_READER),
        ),
        sample="FileNotFoundError: [Errno 2] No such file or directory: 'data/train.json'",
        facts=(
            because(
                r"no file named .{1,200}? found in directory (?P<folder>\S{1,200}?)\.?(?: |$)",
                "The folder {folder} has no weights in a format that this version of transformers reads.",
                "Download the weights into it, or pass the folder that has them. If you meant a model on the hub, "
                "rename the local folder of that name.",
                "If it holds only an adapter, load it with PEFT. If it holds safetensors, update transformers.",
            ),
            probably(
                Seen(r"subprocess\.py:_execute_child", "raiser"),
                "The missing file is a program that could not be started.",
                "Install that program, and put its folder on the PATH.",
            ),
            perhaps(
                Seen(r"ppocr/data/", "stack"),
                "`data_dir` and the path in the label file together may not give the path of an image.",
                "Correct `data_dir`, and separate the path from the label with a tab.",
            ),
            *paths.EXPLANATIONS,
            Fact(
                r"(?:directory|找不到指定的\S{2,3}): "
                r"b?['\"](?=[^'\"]{0,200}?[/\\.])(?P<path>[^'\"/\\:~$][^'\":]{0,200})['\"]",
                "It is {path}, relative to the folder in which the job was started.",
                "The job may have been started in the wrong folder for this relative path.",
            ),
            Fact(r"(?:directory|找不到指定的\S{2,3}): b?['\"](?P<path>[^'\"]{1,300})['\"]", "It is {path}."),
            Fact(
                r"Parent directory (?P<folder>.{1,200}?) does not",
                "It is {folder}, the folder to save into.",
                "Saving does not create folders.",
                'Call `os.makedirs("{folder}", exist_ok=True)` before training starts.',
                further_steps=("If the folder exists, use a path with only ASCII characters and no spaces.",),
            ),
            Fact(
                r"\.empty\(\) in function",
                "OpenCV got no image: `cv2.imread` returns None for a path that it cannot read.",
                step=steps.CHECK_IMAGE,
                further_steps=(
                    "If the image was cropped first, the crop may be empty. Check that its box lies inside the image.",
                ),
            ),
            Fact(
                rf"(?i:file|path|dir|directory|folder):? {PATH} (?:does |is )?not (?:exist|found)"
                rf"|(?:open file|open file: name =|file name =|No such file or directory:|No such file:) {PATH}",
                "It is {path}.",
            ),
            Fact(
                r"non-iterable NoneType", "PaddleRec's `check_filelist` returns None when `data_path` does not exist."
            ),
        ),
        causes=(
            "The path may be wrong, or not mounted on this node or in this container.",
            "An earlier step may not have written it.",
        ),
        steps=(
            "Correct the path in the command or the configuration. Make it absolute, or start from the folder that the "
            "project expects.",
            Usual(
                "If the file is weights or prepared data, download it, or first run the step that writes it.",
                "download",
            ),
            "If the file is part of the project, get the project's newest version.",
        ),
        links=("https://docs.python.org/3/library/exceptions.html",),
    ),
    Cause(
        "data-file-corrupt",
        "data",
        "Data could not be read: it is empty, incomplete, or in another format.",
        signs=(
            "Ran out of input",
            "pickle data was truncated",
            "invalid load key",
            "image file is truncated",
            "cannot identify image file",
            "broken data stream when reading image",
            "broken PNG file",
            "BadZipFile",
            "BadGzipFile",
            "tarfile.ReadError",
            "zlib.error",
            "Compressed file ended before the end-of-stream",
            "No data left in file",
            "DECORDError",
            "moov atom not found",
            "DataLossError",
            "Failed to interpret file * as a pickle",
            Sign("cannot reshape array of size", ("format.py:read_array", "_format_impl.py:read_array")),
            "Unable to * file signature not found",
            "Unable to * truncated file",
            "Parquet magic bytes not found",
            "JSON parse error",
            Sign("JSONDecodeError", ("__getitem__", "dataset", "Dataset")),
            "EmptyDataError",
            "Error tokenizing data",
            "Error opening * Format not recognised",
            "ElementTree.ParseError",
            "Could not find a format to read the specified file",
        ),
        sample="OSError: image file is truncated (12 bytes not processed)",
        facts=(
            perhaps(
                "Ran out of input",
                "If a new worker process printed this, the error of the main process is the real one.",
                "If the traceback has no line that loads a file, set `num_workers=0`.",
                unless=Seen(".", "stack"),
            ),
            perhaps(
                r"image file is truncated|broken data stream",
                "",
                "To use such images as they are, set `PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True`.",
            ),
            Fact(r"image file (?:<_io.BufferedReader name=)?'(?P<file>[^']{1,300})'", "It is {file}."),
            Fact(r"(?P<code>.{1,200})", "It was read by `{code}` at {frame}.", within="call"),
        ),
        causes=(
            "A download, copy or preprocessing step may have been interrupted.",
            "Several processes may have written the same cache file.",
        ),
        steps=(
            "Print the path where the file is opened, and compare the file's size with its source.",
            "Remove that file, or download or build it again, from one process only.",
        ),
        links=(links.DATA,),
    ),
)
