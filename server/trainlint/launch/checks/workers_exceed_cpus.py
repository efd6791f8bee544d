"""The job's data loaders start more workers than the job has CPUs in Slurm.

Every process has its own workers, and they all share the CPUs of their task. Loading gets slower, and each worker keeps
its own batches in memory. Workers often wait for the disk, so a few too many do no harm. This is a warning from four
workers for each CPU, and otherwise an info.

The number of workers is what the script's `DataLoader` gets with this command's arguments. Ask for more CPUs, or use
fewer workers.

## Wrong
```sh
#SBATCH --cpus-per-task=4
python train.py --workers 16
```

## Right
```sh
#SBATCH --cpus-per-task=16
python train.py --workers 16
```
"""

from collections.abc import Iterator
from dataclasses import replace

from trainlint.findings import Finding, Severity
from trainlint.launch.file import LaunchFile
from trainlint.launch.launchers import Launch
from trainlint.launch.script_facts import ScriptFacts
from trainlint.messages import Message, Plural

RULE = "launch-workers-exceed-cpus"


def check(file: LaunchFile, launch: Launch, scripts: ScriptFacts) -> Iterator[Finding]:
    cpus = launch.allocation.cpus
    if cpus is None or launch.program is None or (loader := scripts.loader(launch)) is None:
        return
    processes = launch.processes.number if launch.processes else 1
    total = loader.workers * processes
    if total <= cpus.number:
        return
    grave = total >= 4 * cpus.number
    workers = Message("{total} data loader workers", total=total)
    if processes > 1:
        workers = Message(
            "{workers} ({each} in each of {processes} processes)",
            workers=workers,
            each=loader.workers,
            processes=processes,
        )
    given = Plural("{count} CPU", "{count} CPUs", count=cpus.number)
    message = Message(
        "This starts {workers} on {cpus}, so they slow each other down. Ask for more CPUs, or use fewer workers.",
        workers=workers,
        cpus=given,
    )
    related = file.related(cpus.given, Message("the CPUs are set here")), loader.place
    finding = file.finding(RULE, Severity.WARNING if grave else Severity.INFO, launch.program, message, *related)
    yield replace(finding, span=loader.given.span) if loader.given and loader.given.path == file.path else finding
