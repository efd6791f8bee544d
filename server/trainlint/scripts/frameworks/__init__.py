"""What is known of code outside the project: Python's library, configuration tools, PyTorch and Paddle."""

from trainlint.scripts.engine.machine import Library
from trainlint.scripts.frameworks import containers, options, paddle, python, torch, vocabulary, workers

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
    vocabulary=vocabulary.VOCABULARY,
    never_returns=python.NEVER_RETURNS,
    call_methods=("forward",),
    main_parameters=options.main_parameters,
)
