"""Transformers, TRL, PEFT, Accelerate and Datasets."""

from trainlint.scripts.libraries.releases.entries import keywords, names

_ARGUMENTS = "transformers.{- Seq2Seq}TrainingArguments"
_TRAINERS = "transformers.{- Seq2Seq}Trainer"
_TOKENIZER = "transformers.PreTrainedTokenizerBase"
_MODEL = "transformers.PreTrainedModel"
_SFT, _DPO = "trl.SFTTrainer", "trl.DPOTrainer"

# The keyword through which a trainer takes its class of settings, the class that this extends, and its heirs.
SETTINGS_KEYWORD = "args"
SETTINGS_BASE = "transformers.TrainingArguments"
HEIRS = {r"trl\.\w+Config": SETTINGS_BASE, r"trl\.\w+Trainer": "transformers.Trainer"}
# Unlike their base, the heirs train in bf16 unless one of these keywords is given. Many GPUs cannot do that.
PRECISIONS, FULL_PRECISION = ("bf16", "fp16"), "bf16=False"

CHANGES = [
    keywords(_ARGUMENTS, "evaluation_strategy>eval_strategy", "4.51", deprecated="4.41"),
    names(f"{_ARGUMENTS}.evaluation_strategy", "4.51", f"{_ARGUMENTS}.eval_strategy"),
    keywords(_ARGUMENTS, "dispatch_batches split_batches", "4.51", instead="accelerator_config="),
    keywords(_ARGUMENTS, "sharded_ddp", "4.35", instead="fsdp="),
    keywords(_ARGUMENTS, "no_cuda>use_cpu push_to_hub_token>hub_token push_to_hub_model_id>hub_model_id", "5.0"),
    keywords(_ARGUMENTS, "per_gpu_train_batch_size>per_device_train_batch_size", "5.0"),
    keywords(_ARGUMENTS, "per_gpu_eval_batch_size>per_device_eval_batch_size", "5.0"),
    keywords(_ARGUMENTS, "overwrite_output_dir save_safetensors use_mps_device", "5.0", can_be_dropped=True),
    keywords(_ARGUMENTS, "fp16_backend half_precision_backend fp16_opt_level", "5.0", can_be_dropped=True),
    keywords(_ARGUMENTS, "jit_mode_eval use_legacy_prediction_loop", "5.0", can_be_dropped=True),
    keywords(_ARGUMENTS, "include_inputs_for_metrics", "5.0", instead='include_for_metrics=["inputs"]'),
    keywords(_ARGUMENTS, "include_tokens_per_second>include_num_input_tokens_seen", "5.0"),
    keywords(_ARGUMENTS, "adafactor>optim='adafactor'", "5.0"),
    keywords(_ARGUMENTS, "torchdynamo>torch_compile_backend", "5.0"),
    keywords(_ARGUMENTS, "fsdp_min_num_params fsdp_transformer_layer_cls_to_wrap", "5.0", instead="fsdp_config="),
    keywords(_ARGUMENTS, "group_by_length>train_sampling_strategy='group_by_length'", "5.2"),
    keywords(_ARGUMENTS, "warmup_ratio>warmup_steps", "5.15", deprecated="5.0"),
    keywords(_ARGUMENTS, "logging_dir", "5.15", instead="TENSORBOARD_LOGGING_DIR", can_be_dropped=True),
    keywords(_TRAINERS, "tokenizer>processing_class", "5.0", deprecated="4.46"),
    names(f"{_TRAINERS}.tokenizer", "5.0", f"{_TRAINERS}.processing_class"),
    keywords("transformers.Trainer.train", "model_path>resume_from_checkpoint", "5.0"),
    names("transformers{- .optimization}.AdamW", "4.50", "torch.optim.AdamW"),
    names("transformers.top_k_top_p_filtering", "4.39", instead="TopKLogitsWarper, TopPLogitsWarper"),
    names("transformers.deepspeed", "4.46", "transformers.integrations.deepspeed"),
    names("transformers.generation_utils", "4.40", "transformers.generation.utils"),
    names("transformers.is_torch_tpu_available", "4.51", "transformers.is_torch_xla_available"),
    names("transformers.{cached_path file_utils.cached_path}", "4.22", instead="huggingface_hub.hf_hub_download"),
    names("transformers.modeling_utils.shard_checkpoint", "4.47", instead="split_torch_state_dict_into_shards"),
    names(
        "transformers.modeling_utils.{apply_chunking_to_forward prune_linear_layer}",
        "4.56",
        "transformers.pytorch_utils.",
    ),
    names("transformers.modeling_{bert gpt2 roberta t5 bart}", "4.0", instead="transformers.models", is_hidden=True),
    names("transformers.tokenization_{bert gpt2 roberta}", "4.0", instead="transformers.models", is_hidden=True),
    names("transformers.AutoModelWithLMHead", "5.0", instead="AutoModelForCausalLM"),
    names("transformers.AutoModelForVision2Seq", "5.0", "transformers.AutoModelForImageTextToText"),
    names(
        "transformers.{ViT DeiT Beit CLIP Detr Segformer ConvNext}FeatureExtractor",
        "5.0",
        "transformers.{ViT DeiT Beit CLIP Detr Segformer ConvNext}ImageProcessor",
    ),
    names("transformers.{- LineByLine}TextDataset", "5.0", instead='datasets.load_dataset("text")'),
    names("transformers.TRANSFORMERS_CACHE", "5.0", "huggingface_hub.constants.HF_HUB_CACHE"),
    names("transformers.HybridCache", "5.0", instead="transformers.StaticCache"),
    names("transformers.utils.send_example_telemetry", "4.57"),
    names(f"{_TOKENIZER}.{{encode_plus batch_encode_plus}}", "5.0", instead="tokenizer(...)"),
    names(f"{_TOKENIZER}.{{as_target_tokenizer prepare_seq2seq_batch}}", "5.0", instead="tokenizer(text_target=...)"),
    keywords(f"{_TOKENIZER}.__call__", "pad_to_max_length>padding='max_length'", "4.52", is_hidden=True),
    keywords(f"{_MODEL}.from_pretrained", "use_auth_token>token", "5.0"),
    keywords(
        f"{_MODEL}.from_pretrained",
        "load_in_8bit load_in_4bit",
        "5.0",
        instead="quantization_config=BitsAndBytesConfig(...)",
    ),
    keywords(f"{_MODEL}.from_pretrained", "use_flash_attention_2>attn_implementation='flash_attention_2'", "4.53"),
    keywords(f"{_MODEL}.from_pretrained", "torch_dtype>dtype", deprecated="4.56"),
    keywords(_SFT, "tokenizer>processing_class", "0.16", deprecated="0.12"),
    keywords(_DPO, "tokenizer>processing_class", "0.16", deprecated="0.12"),
    keywords(_SFT, "dataset_text_field packing dataset_num_proc dataset_kwargs", "0.13", moved_to="trl.SFTConfig"),
    keywords(_SFT, "neftune_noise_alpha model_init_kwargs eval_packing", "0.13", moved_to="trl.SFTConfig"),
    keywords(_SFT, "max_seq_length", "0.13", moved_to="trl.SFTConfig"),
    keywords(_SFT, "dataset_batch_size num_of_sequences chars_per_token infinite", "0.13", can_be_dropped=True),
    keywords("trl.SFTConfig", "max_seq_length>max_length", "0.20", deprecated="0.16"),
    keywords(_DPO, "beta loss_type label_smoothing max_length max_prompt_length", "0.13", moved_to="trl.DPOConfig"),
    keywords(_DPO, "generate_during_eval precompute_ref_log_probs", "0.13", moved_to="trl.DPOConfig"),
    keywords("trl.DPOConfig", "max_prompt_length", "0.29", instead="max_length=", can_be_dropped=True),
    keywords("trl.GRPOConfig", "max_prompt_length", "0.28", can_be_dropped=True),
    keywords("trl.PPOTrainer", "config>args", "0.15"),
    names("trl.DataCollatorForCompletionOnlyLM", "0.20", instead="SFTConfig(completion_only_loss=True)"),
    names("trl.trainer.ConstantLengthDataset", "0.20", instead="SFTConfig(packing=True)"),
    names("trl.setup_chat_format", "0.26", instead="trl.clone_chat_template"),
    names("trl.set_seed", "0.14", "transformers."),
    names("trl.{PPOTrainer PPOConfig AutoModelForCausalLMWithValueHead}", "0.29", "trl.experimental.ppo."),
    names("trl.ORPO{Trainer Config}", "0.29", "trl.experimental.orpo."),
    names("trl.CPO{Trainer Config}", "0.29", "trl.experimental.cpo."),
    names(
        "peft{- .utils .utils.other}.prepare_model_for_int8_training", "0.10", "peft.prepare_model_for_kbit_training"
    ),
    keywords("accelerate.Accelerator", "logging_dir>project_dir", "0.20"),
    keywords(
        "accelerate.Accelerator",
        "dispatch_batches even_batches use_seedable_sampler",
        "1.0",
        instead="dataloader_config=DataLoaderConfiguration(...)",
    ),
    names("accelerate.Accelerator.use_fp16", "1.0", instead='accelerator.mixed_precision == "fp16"'),
    names("accelerate.utils.is_tpu_available", "0.28", "accelerate.utils.is_torch_xla_available"),
    names("datasets.load_metric", "3.0", instead="evaluate.load"),
    names("datasets.list_metrics", "3.0", instead="evaluate.list_evaluation_modules"),
    names("datasets.Metric", "3.0", instead="evaluate.Metric"),
    names("datasets.list_datasets", "3.0", instead="huggingface_hub.list_datasets"),
    names("datasets.set_caching_enabled", "3.0", instead="datasets.disable_caching()"),
    keywords("datasets.load_dataset", "use_auth_token>token", "3.0"),
    keywords("datasets.load_dataset", "ignore_verifications>verification_mode='no_checks'", "3.0"),
]
