"""The language models that `models pull` installs, and their conversion to GGUF."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from embryonode.models.downloads import Download
from embryonode.progress import Progress, silent

_CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass(frozen=True)
class LanguageModel:
    """The publisher's own weights, from which the GGUF file is made."""

    name: str
    weights: Download
    config: Download
    tokenizer: Download

    @property
    def downloads(self) -> tuple[Download, ...]:
        return self.config, self.tokenizer, self.weights

    def path(self, models_dir: Path) -> Path:
        return models_dir / f"{self.name}-q8_0.gguf"


def _smollm2(size: str, revision: str, weights_sha256: str, config_sha256: str) -> LanguageModel:
    name = f"SmolLM2-{size}-Instruct"
    tokenizer_sha256 = "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"

    def file(path: str, sha256: str) -> Download:
        return Download(f"{name}.{path}", f"HuggingFaceTB/{name}", revision, path, sha256)

    return LanguageModel(
        name,
        file("model.safetensors", weights_sha256),
        file("config.json", config_sha256),
        file("tokenizer.json", tokenizer_sha256),
    )


LANGUAGE_MODELS = {
    "recommended": _smollm2(
        "1.7B",
        "31b70e2e869a7173562077fd711b654946d38674",
        "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
        "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
    ),
    "small": _smollm2(
        "360M",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
        "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
    ),
}


def convert(model: LanguageModel, models_dir: Path, progress: Progress = silent) -> None:
    """Quantise to 8 bits with llama.cpp's own library. The file appears only once it is whole."""
    import gguf
    from safetensors import safe_open

    config = json.loads((models_dir / model.config.filename).read_bytes())
    tokenizer = json.loads((models_dir / model.tokenizer.filename).read_bytes())
    layers, width = config["num_hidden_layers"], config["hidden_size"]
    head_width = width // config["num_attention_heads"]
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}

    with TemporaryDirectory(dir=models_dir) as scratch:
        partial = Path(scratch) / "model.gguf"
        file = gguf.GGUFWriter(partial, "llama")
        file.add_name(model.name)
        file.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        file.add_block_count(layers)
        file.add_embedding_length(width)
        file.add_context_length(config["max_position_embeddings"])
        file.add_feed_forward_length(config["intermediate_size"])
        file.add_head_count(config["num_attention_heads"])
        file.add_head_count_kv(config["num_key_value_heads"])
        file.add_layer_norm_rms_eps(config["rms_norm_eps"])
        file.add_rope_freq_base(config["rope_theta"])
        file.add_tokenizer_model("gpt2")
        file.add_tokenizer_pre("smollm")
        file.add_token_list(tokens)
        file.add_token_types(
            [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
        )
        file.add_token_merges(tokenizer["model"]["merges"])
        file.add_bos_token_id(config["bos_token_id"])
        file.add_eos_token_id(config["eos_token_id"])
        file.add_add_bos_token(False)
        file.add_chat_template(_CHATML)

        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
        with safe_open(models_dir / model.weights.filename, "pt") as weights:
            keys = weights.keys()
            for done, key in enumerate(keys):
                progress(f"Converting {model.name}", done, len(keys))
                tensor = weights.get_tensor(key).float().numpy()
                if key.endswith(("q_proj.weight", "k_proj.weight")):
                    # llama.cpp rotates neighbouring rows of a head, and these weights its halves.
                    halves = tensor.reshape(-1, 2, head_width // 2, width)
                    tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
                kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim == 2 else "F32"]
                name = names.get_name(key, try_suffixes=[".weight"])
                assert name is not None
                file.add_tensor(name, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
        file.write_header_to_file()
        file.write_kv_data_to_file()
        file.write_tensors_to_file()
        file.close()
        partial.replace(model.path(models_dir))
