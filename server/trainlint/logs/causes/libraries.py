"""Which well-known library an error's own line is about, and the names that pip knows packages by."""

from trainlint.logs.patterns import Regex

# On PyPI, each of these is the library that training code means by it.
WELL_KNOWN = frozenset(
    """absl accelerate addict albumentations ale_py auto_gptq av Bio bitsandbytes click cv2 Cython datasets decord
    deepspeed dgl diffusers dotenv easydict einops evaluate fairscale fairseq faiss fire flax ftfy funasr fvcore gensim
    gradio gym gymnasium h5py huggingface_hub hydra imageio imgaug IPython jax jieba joblib keras kornia librosa
    lightning llamafactory lmdb loguru lpips matplotlib mlflow mmcv mmdet mmengine modelscope monai mpi4py networkx
    nibabel nltk numba numpy omegaconf onnx onnxruntime open3d open_clip openai packaging paddle paddlehub paddlenlp
    paddleocr paddleseg paddlespeech paddlex pandas parl past peft PIL psutil pyarrow pycocotools pydantic
    pytorch_lightning qwen_vl_utils ray rdkit regex requests rich safetensors scipy seaborn sentence_transformers
    sentencepiece shapely SimpleITK six skimage sklearn soundfile spacy speechbrain stable_baselines3 swift tabulate
    tensorboard tensorboardX tensorflow termcolor thop tianshou tiktoken timm tokenizers torch torch_geometric
    torchaudio torchmetrics torchtext torchvision tqdm transformers trimesh triton trl ultralytics unsloth visdom
    visualdl vllm wandb xformers yacs yaml""".split()  # noqa: SIM905
)
_PIP_NAMES = {
    "PIL": "pillow",
    "cv2": "opencv-python",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "yaml": "pyyaml",
    "hydra": "hydra-core",
    "paddle": "paddlepaddle",
    "pkg_resources": "setuptools",
    "dotenv": "python-dotenv",
    "faiss": "faiss-cpu",
    "Bio": "biopython",
    "swift": "ms-swift",
    "absl": "absl-py",
    "open_clip": "open-clip-torch",
    "past": "future",
}

# The first library that fits the name of a class or a function is taken.
_CLASSES = {
    "paddlenlp": r"Ernie(?!4_5|Image)\w+|UIE\w*|Taskflow",
    "trl": r"(?:SFT|DPO|GRPO|PPO|ORPO|KTO|Reward)(?:Trainer|Config)|\w+WithValueHead",
    "peft": r"Peft\w+|Lora(?:Config|Model|Layer)",
    "accelerate": r"Accelerat(?:or|ed)\w*|GradientState|PartialState|DeepSpeed(?:Plugin|\w+Wrapper)",
    "pytorch_lightning": r"Lightning(?:Module|DataModule|Optimizer|CLI|ArgumentParser)|ModelCheckpoint"
    r"|TensorBoardLogger|DeepSpeed(?:Strategy|Precision)|DDPStrategy",
    "deepspeed": r"DeepSpeed\w+|Pipeline(?:Engine|Module)|(?:FP|BF)16_Optimizer",
    "diffusers": r"UNet[23]D\w+|Autoencoder(?:KL|Tiny)\w*|\w*(?:Diffusion|Flux)\w*Pipeline|\w*AttnProcessor\w*"
    r"|(?:DD[IP]M|PNDM|DPMSolver|Euler)\w*Scheduler|ControlNetModel|\w*Transformer[23]DModel|FrozenDict",
    "transformers": r"\w*TrainingArguments|\w+For(?:CausalLM|ConditionalGeneration|\w+Classification)"
    r"|(?:Dynamic|Static|Hybrid)Cache|GenerationMixin|PreTrained\w+|AttentionMaskConverter"
    r"|(?:Generation|BitsAndBytes)Config"
    r"|(?:Llama|Qwen\w*|Mistral|Gemma\w*|Bert|Roberta|Bart|GPT2|T5|CLIP\w*|Whisper|Wav2Vec2)(?:Config|Model"
    r"|\w*Attention"
    r"|RotaryEmbedding|Embeddings|DecoderLayer|\w*Processor)",
    "timm": r"VisionTransformer|SwinTransformer|PatchEmbed|Mlp|ModelEma\w*|CosineLRScheduler",
    "torch_geometric": r"(?:GCN|GAT|GATv2|GINE?|SAGE|RGCN|Cheb)Conv|MessagePassing|Data|DataBatch|HeteroData|Inspector",
    "torch_scatter": r"scatter_(?:add|sum|mean|max|min|softmax)",
    "dgl": r"DGL\w+",
    "ultralytics": r"YOLO|(?:Detection|Segmentation|Pose)(?:Trainer|Validator|Model)|(?:Det|Segment)Metrics"
    r"|IterableSimpleNamespace",
    "bitsandbytes": r"MatmulLtState|Linear(?:4bit|8bitLt)|(?:Params4bit|Int8Params)",
    "sentence_transformers": r"SentenceTransformer\w*",
    "torch": r"(?:Distributed)?DataParallel|\w+DataLoaderIter|GradScaler",
    "matplotlib": r"FigureCanvas\w*|Axes(?:3D)?",
    "pandas": r"DataFrame|Series",
}
# Other libraries with classes of the same names. The frames show which one is meant.
_NAMESAKES = {
    "paddlenlp": ("transformers",),
    "transformers": ("paddlenlp",),
    "trl": ("paddlenlp",),
    "torch": ("paddle",),
    "pytorch_lightning": ("lightning", "paddle", "keras"),
}
_CLASS = Regex("|".join(f"(?P<{library}>{names})" for library, names in _CLASSES.items()))
_OWNER = Regex(r"(?:(?:from|module|named|type object) '|^'?|: '?)(?=(\w{1,80}+)['.(])")
# The module of the error's class, or a name that is no ordinary word.
_MENTIONED = Regex(r"^\w{1,40}+(?=\.)|\b(?:deepspeed|mmcv|gymnasium|tensorflow|keras|bitsandbytes|peft)\b(?![/\\])")
_INSTALLED = Regex(r"-packages/(\w{1,40}+)/")
_OF_PADDLE = Regex(r"[Pp]addle|ppocr|ppdet|\((?:InvalidArgument|PreconditionNotMet|Unimplemented|External)\)")
# These start a program or show its progress, so they are in many tracebacks and rarely at fault.
_STEADY = frozenset({"absl", "click", "fire", "hydra", "IPython", "rich", "six", "tqdm"})

# Errors that many projects share, with the releases in which the code works. The bounds are from the libraries' wheels.
_WORKS_WITH = {
    "huggingface_hub<0.26": ("'cached_download' from 'huggingface_hub'",),
    "huggingface_hub<1": ("'HfFolder' from 'huggingface_hub'",),
    "diffusers<0.21": ("'randn_tensor' from 'diffusers.utils'",),
    "diffusers<0.25": ("'DIFFUSERS_CACHE' from",),
    "diffusers<0.26": ("'PositionNet' from 'diffusers",),
    "diffusers<0.29": ("named 'diffusers.models.unet_2d_", "named 'diffusers.models.dual_transformer_2d'"),
    "timm<0.5": ("'_pil_interp' from 'timm",),
    "timm<0.6": ("keyword argument 'pretrained_cfg'", "'overlay_external_default_cfg' from"),
    "timm<0.7": ("named 'timm.models.layers.helpers'",),
    "timm>=0.9": ("named 'timm.layers'",),
    "transformers<4.34": ("no attribute 'sp_tokenizer'",),
    "transformers<4.44": ("keyword argument 'standardize_cache_format'",),
    "transformers<4.45": ("_pad() got an unexpected keyword argument 'padding_side'",),
    "transformers<4.46": ("named 'transformers.deepspeed'",),
    "transformers<4.47": ("'shard_checkpoint' from 'transformers",),
    "transformers<4.48": ("'LLAMA_ATTENTION_CLASSES'",),
    "transformers<4.49": ("Cache' object has no attribute 'get_max_length'", "'_extract_past_from_model_output'"),
    "transformers<4.52": ("ForCausalLM' object has no attribute 'generate'",),
    "transformers<4.54": ("Cache' object has no attribute 'seen_tokens'", "no attribute 'get_usable_length'"),
    "transformers<4.56": ("'apply_chunking_to_forward' from 'transformers.modeling_utils'",),
    "transformers<5": ("no attribute 'all_tied_weights_keys'",),
}


def library_in(head: str, stack: str) -> str:
    """The library's name, with a bound if the releases that work are known. Empty if the line shows none."""
    head = head[:500]
    for requirement, phrases in _WORKS_WITH.items():
        if any(phrase in head for phrase in phrases):
            return requirement
    for owner in _OWNER.re.findall(head):
        if owner in WELL_KNOWN:
            return str(owner)
        if found := _CLASS.re.fullmatch(owner):
            library = str(found.lastgroup)
            in_frames = [name for name in (library, *_NAMESAKES.get(library, ())) if f"/{name}/" in stack]
            return min(in_frames, key=lambda name: stack.index(f"/{name}/"), default=library)
    return ""


def suspects_in(head: str, stack: str) -> list[str]:
    """Up to three libraries whose version may matter: those that the error names, then those of its frames."""
    named = [library_in(head, stack).partition("<")[0].partition(">")[0], *_MENTIONED.re.findall(head[:500].lower())]
    installed = reversed(_INSTALLED.re.findall(stack))
    found = [pip_name(name) for name in (*named, *installed) if name in WELL_KNOWN - _STEADY]
    if _OF_PADDLE.re.search(f"{head}\n{stack}"):
        found.append("paddlepaddle")
    # Nearly every traceback passes through the framework, so it comes last.
    return sorted(dict.fromkeys(found), key=("torch", "paddlepaddle").__contains__)[:3]


def pip_name(module: str) -> str:
    return _PIP_NAMES.get(module) or _PIP_NAMES.get(name := module.lower(), name.replace("_", "-"))
