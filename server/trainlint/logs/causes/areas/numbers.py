"""Mixed precision, types and values."""

from trainlint.logs.causes import links, seen, steps
from trainlint.logs.causes.model import Cause, Fact, Guess, Seen, because, perhaps, probably
from trainlint.logs.causes.steps import Usual

_ONE_TYPE = "Use one type for loading and for training: `torch_dtype` has to agree with `fp16` or `bf16`."
_FIND_NAN = (
    "Check the batch with `torch.isfinite`, and find the operation with `torch.autograd.set_detect_anomaly(True)`."
)

LOSS_NAN = Cause(
    "loss-nan",
    "numbers",
    "The loss, or a value that it is computed from, became NaN or infinite.",
    signs=(
        "Loss is nan",
        "Loss is inf, stopping",
        "Loss is -inf, stopping",
        "NaN loss",
        "Loss became infinite or NaN",
        "returned nan values in its",
        "contain Inf/NaN. Training has diverged",
        "Current loss scale already at minimum",
        "Minimum loss scale reached",
        "for gradients from parameters is non-finite",
        "Expected parameter * to satisfy the constraint * nan",
        "There are NAN or INF",
        "probability tensor contains either",
        "Input contains NaN",
        "Expected parameter * to satisfy the constraint Real()",
        "Expected parameter * to satisfy the constraint Simplex()",
        "autodetected range of [nan",
        "The histogram is empty",
        "matrix contains invalid numeric entries",
        "cannot convert float NaN to integer",
    ),
    sample="FloatingPointError: Loss became infinite or NaN at iteration=412!",
    facts=(
        because(
            r"loss scale",
            "The gradients are infinite or NaN at every loss scale. They may overflow in float16.",
            "Train in bfloat16 (`bf16` in place of `fp16`), or in float32 if the GPU has none.",
            "Lower the learning rate, and check the data for NaN and for samples without labels.",
        ),
        probably(
            r"probability tensor",
            "The logits are NaN or infinite when a token is sampled, usually because of an overflow in float16.",
            "Load the model in bfloat16 or float32, and keep `temperature` above 0. `do_sample=False` avoids the "
            "error, but not the NaN.",
        ),
        Fact(r"Function '(?P<function>\w{1,80})' returned nan", "It first appeared in {function}."),
    ),
    causes=(
        "The learning rate may be too high, if the loss rose before.",
        "float16 may have overflowed, or a `log`, `sqrt` or division may have got a zero.",
        "A batch may hold NaN, or have no valid label at all.",
    ),
    steps=(
        "Resume from before this step with a lower learning rate and `clip_grad_norm_`. Try bfloat16 or float32.",
        _FIND_NAN,
        "With your own data, look for empty boxes and for labels outside the number of classes.",
    ),
    fallback=_FIND_NAN,
    links=(links.ANOMALY,),
)

CAUSES = (
    Cause(
        "amp-no-inf-checks",
        "numbers",
        "The gradient scaler was asked to step, but no parameter of that optimizer had a gradient.",
        signs=("No inf checks were recorded", "Attempted * but _scale is None"),
        sample="AssertionError: No inf checks were recorded for this optimizer.",
        facts=(
            Fact(
                r"\.step\((?P<optimizer>[\w.\[\]'\"]{1,80})\)",
                "It is `{optimizer}`, stepped at {frame}.",
                within="call",
            ),
            Fact(r"prior to update", cause="`scaler.update()` ran in a step in which `scaler.step()` was skipped."),
        ),
        causes=(
            "`backward()` may not have run before this step. If you lowered the batch size, a loop over `batch_size // "
            "micro_batch` parts may now run zero times.",
            "All of this optimizer's parameters may be frozen, or belong to layers that were replaced after it was "
            "built.",
            "`zero_grad()` may be called between `backward()` and `step()`.",
        ),
        steps=(
            "Check that `backward()` is reached in every step, and keep the batch at least as large as its parts.",
            "Before the step, print how many of the optimizer's parameters have `p.grad is not None`.",
            "Build the optimizer after freezing and replacing layers. Turning mixed precision off only hides the "
            "problem: the step then changes nothing.",
        ),
        links=(links.AMP,),
    ),
    Cause(
        "amp-unscale-fp16",
        "numbers",
        "The gradient scaler found trainable parameters that are not float32.",
        signs=(
            "Attempting to unscale FP16 gradients",
            "_amp_foreach_non_finite_check_and_unscale * not implemented for 'BFloat16'",
        ),
        sample="ValueError: Attempting to unscale FP16 gradients.",
        causes=("The model may have been converted by `.half()`, or loaded with a `torch_dtype` of 16 bits.",),
        steps=(
            "Keep trainable parameters (LoRA's too) in float32, and let `autocast` choose the precision.",
            "Or train in bfloat16, which needs no scaler: `bf16` in place of `fp16`.",
        ),
        links=(links.AMP,),
    ),
    Cause(
        "amp-unscale-twice",
        "numbers",
        "One optimizer's gradients were unscaled, or stepped, twice between two calls of `scaler.update()`.",
        signs=(
            "unscale_() has already been called",
            "unscale_() is being called after step()",
            "step() has already been called since the last update()",
        ),
        sample="RuntimeError: unscale_() has already been called on this optimizer since the last update().",
        facts=(
            because(
                seen.TRAINER,
                "The Trainer calls the scaler itself, and some versions do that twice at the end of an epoch.",
                "Run `pip install -U transformers accelerate`, or install the versions that the project names.",
            ),
        ),
        causes=(
            "Gradients may be clipped for every accumulated batch.",
            "`scaler.update()` may be missing or skipped.",
        ),
        steps=(
            "Call `unscale_`, the clipping, `step` and `update` in that order, once for each optimizer step.",
            steps.AS_THE_PROJECT,
        ),
        links=(links.AMP + "#gradient-accumulation",),
    ),
    Cause(
        "amp-unsafe-bce",
        "numbers",
        "Binary cross-entropy on probabilities is refused under `autocast`.",
        signs=("are unsafe to autocast",),
        sample="RuntimeError: torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to autocast.",
        causes=("Its gradients can be too large for float16.",),
        steps=(
            "Remove the sigmoid and use `BCEWithLogitsLoss`.",
            "Or compute this loss on `.float()` inputs under `autocast(enabled=False)`.",
        ),
        links=(links.AMP,),
    ),
    Cause(
        "dtype-mismatch",
        "numbers",
        "An operation got a tensor of the wrong dtype.",
        signs=(
            "Expected object of type torch. * but found type",
            "expected scalar type",
            "one_hot is only applicable to index",
            "Expected dtype int * for index",
            "could not infer output dtype",
            "only calculate the mean of floating",
            "Expected object of scalar type",
            "must have the same dtype",
            "to have the same dtype",
            "Found dtype * but expected",
            "expected dtype * but got",
            "expected target dtype",
            "to match query dtype",
            "can't convert np.ndarray of type numpy.uint",
            "not the same dtype",
            "Expected floating point type for target",
            "should be either floating point or complex",
            "expected * dtype * but found",
            "must have same dtype",
            "can only be applied to floating point",
            "Type promotion * is not supported",
            "only Tensors of floating point",
            "dtype * does not match * dtype",
            "Input type * type * should be the same",
            "Expected tensor for argument * scalar type",
            "result type * can't be cast to the desired output type",
            "\" not implemented for '",
            "requires the source and destination dtypes match",
            "tensors used as indices must be",
            "only support fp16 and bf16",
            "Got unsupported ScalarType",
            "The type of data we are trying to retrieve * does not match",
            "The data type of * must be",
            "Tensor holds the wrong type",
            "The kernel with key * is not registered",
        ),
        sample="RuntimeError: mat1 and mat2 must have the same dtype, but got Double and Float",
        facts=(
            because(
                r"of type torch\.cuda\.(\w+) but found type torch\.\1"
                r"|of type torch\.(\w+) but found type torch\.cuda\.\2",
                "The two tensors have the same type, and only one is on the GPU.",
                "Move the other with `.to(device)`.",
            ),
            perhaps(
                [r"Half", seen.QUANTIZED],
                "Quantized layers may compute in float16 while other layers do not.",
                'Wrap the training in `torch.autocast("cuda")`, or load the model in 4 bits.',
            ),
            because(
                [
                    r"result type Float can't be cast|Found dtype (?:Long|Int|Double) but expected Float",
                    Seen(r"(?i)binary_cross|bce|mse_loss|l1_loss|criterion|backward", "stack"),
                ],
                "The loss may have got targets that are not float32.",
                "Convert the targets: `target.float()`.",
                unless=Seen(r"clamp_", "raiser"),
            ),
            because(
                r"result type Float can't be cast",
                "A float result is written into a tensor of integers.",
                "Convert that tensor with `.float()`, or convert the operand with `.long()`. For `clamp_`, convert "
                "the bounds.",
            ),
            because(
                [
                    r"\b(?:Long|Int|Byte|long int|unsigned char)(?:Tensor)?\b",
                    Seen(r"/(?:conv|linear|batchnorm)\.py:|functional\.py:linear ", "raiser"),
                ],
                "The layer got integers, and its weights are floats.",
                "Convert its input: `x.float()`.",
                unless=Seen(r"Half|Char"),
            ),
            because(
                r"(?i)only Tensors of floating point",
                "A tensor of integers, such as a quantized weight, is asked to have a gradient.",
                "Keep quantized layers frozen, or leave the layers that you train out of the quantization. Convert any "
                "other tensor with `.float()`.",
            ),
            because(
                r"mean of floating|could not infer output dtype|(?<!nll_loss\w*)\W not implemented for '(?:Long|Int"
                r"|Byte|Bool)'",
                "This operation needs floats, and got integers or booleans.",
                "Convert its input with `.float()`. Give a loss the raw output first and the labels second, with no "
                "`argmax`.",
            ),
            because(
                r"only support fp16 and bf16",
                "FlashAttention got another type, such as float32.",
                "Load the model with `torch_dtype=torch.bfloat16`, and train with `bf16=True` or under `autocast`.",
            ),
            because(
                r"not implemented for 'Half'",
                "A tensor is in float16, which this operation does not support on this device.",
                "Use float32 for this operation or the whole model: `.float()`, and no `fp16`. If it runs on the CPU "
                "by mistake, move it to a GPU.",
            ),
            because(
                r"not implemented for 'BFloat16'",
                "This version of torch has no bfloat16 for this operation.",
                "Update torch, or run this operation in float32 or float16.",
            ),
            because(
                r"unsupported ScalarType BFloat16", "NumPy has no bfloat16.", "Write `tensor.float().cpu().numpy()`."
            ),
            because(
                r"one_hot is only|for index\b|scalar type Long but|nll_loss\w*\W+not implemented"
                r"|tensors used as indices|'indices' to have"
                r"|target dtype to be Long",
                "An operand may be a class label or an index, and these have to be int64.",
                "Convert them: `labels.long()`.",
                Guess(
                    "If the integers are the input of a layer or of a matrix product, convert those with `.float()` "
                    "instead.",
                    seen.absent(Seen("Long but (?:found|got scalar type) Float")),
                    Seen(r"loss|cross_entropy|embedding", "raiser"),
                ),
            ),
            because(
                r"(?i)double",
                "One operand is float64, which is NumPy's default.",
                "Convert the data when you load it: `.float()`, or `astype(np.float32)`.",
            ),
            probably(
                r"Half|BFloat16",
                "One operand is in half precision, and the other is not.",
                'Run the forward pass under `torch.autocast("cuda")`, or cast the input with `.to(model.dtype)`.',
                _ONE_TYPE,
            ),
            perhaps(
                Seen(r"/(?:peft|bitsandbytes|auto_gptq)/", "raiser"),
                "The adapter, the base model and the input may have different types.",
                _ONE_TYPE,
            ),
            Fact(
                r"(?i)expected (?:object of )?scalar type (?P<expected>\w+) but (?:found|got scalar type) "
                r"(?P<found>\w+)"
                r"|Found dtype (?P<found>\w+) but expected (?P<expected>\w+)",
                "It expected {expected} and found {found}.",
            ),
            Fact(
                r"but got:? (?P<type>[\w:]{1,30}) (?:and|!=) (?P<other>[\w:]{1,30})", "The two are {type} and {other}."
            ),
            Fact(
                r"Input type \((?P<input>[\w.:]{1,40})\) and \w+ type \((?P<layer>[\w.:]{1,40})\)",
                "The input is {input} and the layer is {layer}.",
            ),
            Fact(
                r'"(?P<operation>\w{1,80})" not implemented for \'(?P<type>\w+)\'',
                "{operation} does not exist for {type} on this device.",
            ),
        ),
        causes=(
            "The data may be float64 from NumPy, or uint8 from an image, while the model is float32.",
            "Class labels may not be int64, or a part of a half-precision model may run outside `autocast`.",
        ),
        steps=(
            Usual(
                "Convert the data when you load it: `.float()` for inputs, `.long()` for class labels, or "
                "`.to(weight.dtype)`.",
                "autocast",
                "torch_dtype",
            ),
            steps.AS_THE_PROJECT,
        ),
        links=(links.TORCH + "tensors.html",),
    ),
    LOSS_NAN,
)
