"""PyTorch and torchvision. The deprecations include those that TorchFix reports."""

from trainlint.scripts.libraries.releases.entries import keywords, names

_SCHEDULERS = (
    "torch.optim.lr_scheduler.{ReduceLROnPlateau StepLR MultiStepLR ExponentialLR LambdaLR MultiplicativeLR LinearLR "
    "ConstantLR PolynomialLR CyclicLR OneCycleLR CosineAnnealingLR CosineAnnealingWarmRestarts}"
)
_LOSSES = "torch.nn.{L1 MSE SmoothL1 CrossEntropy NLL BCE BCEWithLogits KLDiv}Loss"
_LOSS_FUNCTIONS = (
    "torch.nn.functional.{l1_loss mse_loss smooth_l1_loss cross_entropy nll_loss kl_div "
    "binary_cross_entropy binary_cross_entropy_with_logits}"
)
_INITS = "{uniform normal constant eye dirac xavier_uniform xavier_normal kaiming_uniform kaiming_normal orthogonal}"
_MODELS = (
    "{alexnet googlenet inception_v3 mobilenet_v2 resnext50_32x4d resnext101_32x8d}",
    *("mobilenet_v3_{small large}", "squeezenet1_{0 1}", "wide_resnet{50 101}_2", "resnet{18 34 50 101 152}"),
    *("vgg{11 13 16 19}{- _bn}", "densenet{121 161 169 201}", "efficientnet_b{0 1 2 3 4 5 6 7}", "vit_{b l}_{16 32}"),
)

CHANGES = [
    names("torch.{rfft irfft ifft}", "1.8", instead="torch.fft"),
    names("torch.autograd.gradcheck.zero_gradients", "1.9", instead="x.grad.zero_()", is_hidden=True),
    names("torch._six.container_abcs", "1.9", "collections.abc"),
    names("torch._six.int_classes", "1.9", "builtins.int"),
    names("torch._six.string_classes", "2.0", "builtins.str"),
    names("torch._six.{inf nan}", "2.0", "math."),
    names("torch._six", "2.0"),
    names("torch._utils._accumulate", "2.3", "itertools.accumulate"),
    # These are still there, and raise an error when they are called.
    names("torch.solve", "1.12", instead="torch.linalg.solve", is_hidden=True),
    names("torch.eig", "1.13", instead="torch.linalg.eig", is_hidden=True),
    names("torch.lstsq", "1.13", instead="torch.linalg.lstsq", is_hidden=True),
    names("torch.matrix_rank", "1.13", instead="torch.linalg.matrix_rank", is_hidden=True),
    names("torch.symeig", "2.0", instead="torch.linalg.eigh", is_hidden=True),
    keywords(_SCHEDULERS, "verbose", "2.7", deprecated="2.2", can_be_dropped=True),
    keywords("torch.utils.data.Sampler", "data_source", "2.10", can_be_dropped=True),
    names("torch.cuda.amp.autocast", deprecated="2.4", instead='torch.amp.autocast("cuda")'),
    names("torch.cuda.amp.GradScaler", deprecated="2.4", instead='torch.amp.GradScaler("cuda")'),
    names("torch.cuda.amp.custom_fwd", deprecated="2.4", instead='torch.amp.custom_fwd(device_type="cuda")'),
    names("torch.cuda.amp.custom_bwd", deprecated="2.4", instead='torch.amp.custom_bwd(device_type="cuda")'),
    names("torch.cpu.amp.autocast", deprecated="2.4", instead='torch.amp.autocast("cpu")'),
    names("torch.backends.cuda.sdp_kernel", deprecated="2.3", instead="torch.nn.attention.sdpa_kernel"),
    names("torch.cuda.{- max_}memory_cached", new="torch.cuda.{- max_}memory_reserved", deprecated="1.4"),
    names("torch.nn.utils.weight_norm", deprecated="2.1", instead="torch.nn.utils.parametrizations.weight_norm"),
    names("torch.nn.utils.clip_grad_norm", new="torch.nn.utils.clip_grad_norm_", deprecated="0.4"),
    names("torch.nn.utils.stateless.functional_call", deprecated="2.0", instead="torch.func.functional_call"),
    names(f"torch.nn.init.{_INITS}", new=f"torch.nn.init.{_INITS}_", deprecated="0.4"),
    names("torch.nn.functional.upsample", new="torch.nn.functional.interpolate", deprecated="0.4.1"),
    names("torch.nn.functional.upsample_{nearest bilinear}", deprecated="0.4", instead="functional.interpolate"),
    names("torch.nn.NLLLoss2d", new="torch.nn.NLLLoss", deprecated="0.4"),
    names("torch.range", deprecated="0.4", instead="torch.arange", is_hidden=True),
    names("torch.ger", new="torch.outer", deprecated="1.7"),
    names("torch.cholesky", deprecated="1.9", instead="torch.linalg.cholesky"),
    names("torch.qr", deprecated="1.9", instead="torch.linalg.qr"),
    names("torch.chain_matmul", deprecated="1.9", instead="torch.linalg.multi_dot"),
    names("torch.triangular_solve", deprecated="1.11", instead="torch.linalg.solve_triangular"),
    names("torch.{lu lu_solve}", deprecated="1.12", instead="torch.linalg.lu_factor"),
    names("torch.testing.assert_allclose", deprecated="1.12", instead="torch.testing.assert_close"),
    names("torch.set_default_tensor_type", deprecated="2.1", instead="torch.set_default_dtype"),
    names("torch.distributed.reduce_op", new="torch.distributed.ReduceOp", deprecated="1.0"),
    names("torch.utils._pytree._register_pytree_node", deprecated="2.2", instead="register_pytree_node"),
    keywords(_LOSSES, "size_average reduce", deprecated="0.4.1", instead="reduction="),
    keywords(_LOSS_FUNCTIONS, "size_average reduce", deprecated="0.4.1", instead="reduction="),
    names("torchvision.models.utils.load_state_dict_from_url", "0.11", "torch.hub."),
    names("torchvision.models.utils", "0.11", instead="torch.hub"),
    names("torchvision.transforms.Scale", "0.12", "torchvision.transforms.Resize"),
    names("torchvision.transforms.RandomSizedCrop", "0.12", "torchvision.transforms.RandomResizedCrop"),
    names("torchvision.models.{resnet vgg densenet alexnet}.model_urls", "0.15", instead="weights.url"),
    names("torchvision.transforms.functional_tensor", "0.17", instead="torchvision.transforms.functional"),
    names("torchvision.transforms.functional_pil", "0.17", instead="torchvision.transforms.functional"),
    names("torchvision.datapoints", "0.16", instead="torchvision.tv_tensors"),
    keywords("torchvision.transforms.Random{Rotation Affine}", "resample>interpolation", "0.14"),
    keywords("torchvision.transforms.RandomAffine", "fillcolor>fill", "0.14"),
    keywords("torchvision.utils.make_grid", "range>value_range", "0.14", is_hidden=True),
    names("torchvision.transforms.v2.ToTensor", deprecated="0.16", instead="v2.ToImage(), v2.ToDtype(scale=True)"),
    *(
        keywords(f"torchvision.models.{one}", "pretrained", deprecated="0.13", instead="weights=", is_hidden=True)
        for one in _MODELS
    ),
]
