"""The parts of the libraries that are recorded, which training scripts use. Braces are as in `libraries/entries.py`."""

LIGHTNING = "{lightning lightning.pytorch pytorch_lightning}"

# Modules, with their names and the parameters of each.
MODULES = [
    "torch{- .nn .nn.functional .nn.init .nn.utils .nn.utils.rnn .nn.parallel .optim .optim.lr_scheduler}",
    "torch.{optim.swa_utils utils.data utils.data.distributed utils.checkpoint utils.tensorboard}",
    "torch.{amp cuda cuda.amp distributed autograd hub}",
    "torchvision.{transforms transforms.v2 transforms.functional datasets models utils ops}",
    "paddle{- .nn .nn.functional .nn.initializer .optimizer .optimizer.lr .io .amp .metric .distributed}",
    "paddle.{regularizer vision.transforms vision.datasets}",
    "{peft accelerate datasets yaml PIL.Image numpy hydra hydra.utils omegaconf}",
    f"{LIGHTNING}{{- .callbacks .loggers}}",
]
# Modules and classes, with their names only.
LISTED = [
    "torch.{utils backends backends.cudnn multiprocessing linalg fft distributions distributed.fsdp}",
    "torchvision{- .io}",
    "paddle.{vision vision.models static jit}",
    "transformers{- .optimization .trainer_utils .trainer_callback .trainer_pt_utils .modeling_utils .integrations}",
    "transformers.{utils modeling_outputs pytorch_utils generation models.llama.modeling_llama}",
    "transformers.{TrainingArguments Seq2SeqTrainingArguments PreTrainedModel}",
    "trl{- .core .trainer}",
    "peft.{utils tuners tuners.lora TaskType}",
    "accelerate.{utils logging}",
    f"{LIGHTNING}.{{strategies utilities profilers}}",
    "torchmetrics{- .classification .functional}",
    "numpy.{random linalg}",
    "PIL",
]
# Classes, with their names and the parameters of each method.
CLASSES = [
    "torch.{Tensor nn.Module amp.GradScaler cuda.amp.GradScaler utils.tensorboard.SummaryWriter}",
    "torch.optim.{SGD Adam AdamW RMSprop}",
    "torch.optim.lr_scheduler.{ReduceLROnPlateau StepLR MultiStepLR CosineAnnealingLR OneCycleLR LambdaLR}",
    "paddle.{nn.Layer Model amp.GradScaler optimizer.lr.ReduceOnPlateau metric.Accuracy}",
    "paddle.optimizer.{SGD Momentum Adam AdamW}",
    "transformers.{Trainer Seq2SeqTrainer PreTrainedTokenizerBase HfArgumentParser}",
    "trl.{SFTTrainer DPOTrainer}",
    "{accelerate.Accelerator omegaconf.OmegaConf}",
    "datasets.{Dataset DatasetDict}",
    f"{LIGHTNING}.{{Trainer LightningModule}}",
    "lightning{- .fabric}.Fabric",
]
# Further classes and functions, with their parameters.
CONSTRUCTORS = [
    "transformers.{BitsAndBytesConfig EarlyStoppingCallback set_seed get_scheduler default_data_collator}",
    "transformers.DataCollator{WithPadding ForLanguageModeling ForSeq2Seq ForTokenClassification}",
    "transformers{- .optimization}.get_{linear cosine constant polynomial_decay}_schedule_with_warmup",
    "transformers.{PreTrainedTokenizerBase.__call__ PreTrainedModel.from_pretrained}",
    "trl.{SFT DPO GRPO PPO KTO ORPO Reward RLOO}{Config Trainer}",
    "accelerate.utils.{set_seed ProjectConfiguration}",
    "torchmetrics.{Accuracy F1Score Precision Recall AUROC ConfusionMatrix JaccardIndex}",
    "torchmetrics.classification.{Binary Multiclass Multilabel}{Accuracy F1Score AUROC}",
]
# Classes whose methods people override, with the calls that they make of those.
HOOKED = ["transformers.{Trainer Seq2SeqTrainer}"]

# For a removal that the product cannot read from a wheel: a pattern of its dotted name and keyword, one of the files to
# search, and the text that they have only before the removal. `NAME` in these is the last part of the name.
TRACES = [
    (r"numpy\.(float|int|complex|object|str)", r"numpy/__init__\.py", r"getattr\(_?builtins, n\)"),
    (r"numpy\.typeDict", r"numpy/__init__\.py", r'__deprecated_attrs__\["NAME"\]'),
    (r"numpy\.(bool8|u?int0)", r"numpy/__init__\.py", r'\("NAME", '),
    (r"numpy\.(asscalar|alen|msort)", r"numpy/_?(core|lib)/\w+\.py", r"def NAME\("),
    (r"PIL\.Image\.(ANTIALIAS|LINEAR|CUBIC)", r"PIL/Image\.py", r"\bNAME\b"),
    (r"torch\.\S+\.zero_gradients", r"torch/autograd/gradcheck\.py", r"def NAME\("),
    (r"torch\.(solve|eig|lstsq|matrix_rank|symeig)", r"torch/(_C/_VariableFunctions|__init__)\.pyi", r"def NAME\("),
    (r"torchvision\.utils\.make_grid range", r"torchvision/utils\.py", r'kwargs\["range"\]|\brange(=|: Optional)'),
    (r"transformers\.(modeling|tokenization)_(bert|gpt2|roberta|t5|bart)", r"transformers/NAME\.py", r"\nclass "),
    (r"transformers\.\S+ pad_to_max_length", r"transformers/tokenization_utils\w*\.py", r'pop\("pad_to_max_length"'),
    (r"paddle\.optimizer\.\w+ \w+", r"paddle/(fluid|optimizer)/\w+\.py", r"parameter_list=None,\s+regularization=None"),
]
