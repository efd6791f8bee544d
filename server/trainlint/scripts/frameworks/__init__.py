"""What is known of code outside the project: Python's library, configuration tools, PyTorch and Paddle."""

import re

from trainlint.scripts.engine.machine import Library
from trainlint.scripts.frameworks import containers, options, paddle, python, torch, workers

LIBRARY = Library(
    aliases=torch.ALIASES | paddle.ALIASES | python.ALIASES,
    exported=python.EXPORTED | torch.EXPORTED | paddle.EXPORTED,
    functions=python.FUNCTIONS
    | containers.FUNCTIONS
    | options.FUNCTIONS
    | torch.FUNCTIONS
    | workers.FUNCTIONS
    | paddle.FUNCTIONS,
    methods=python.METHODS | containers.METHODS | options.METHODS | torch.METHODS,
    iterates_argument=python.ITERATES_ARGUMENT,
    pure=python.PURE | torch.PURE,
    training_words=re.compile(
        r"optim|[lL]oader|[sS]ampler|[sS]caler|backward|requires_grad|\bstep\(|\beval\(|\btrain(?!ing\b)|Train|\bfit\b"
        r"|\bmain\b|_args\(|add_argument|minimize|program|torch\.(?:load|save)|\bdist(?:ributed)?\.|Parallel|DDP"
    ),
    never_returns=python.NEVER_RETURNS,
    call_methods=("forward",),
    main_parameters=options.main_parameters,
)
