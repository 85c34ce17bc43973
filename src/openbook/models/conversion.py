"""Maps published safetensors weights onto CTranslate2's layers, as int8."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from openbook.models import head
from openbook.models.prefixes import prefixes_of
from openbook.models.published import Published
from openbook.settings import PRECISION

_ENCODERS = ("bert", "roberta", "xlm-roberta")
_ACTIVATIONS = {"gelu": specs.Activation.GELU, "gelu_new": specs.Activation.GELUTanh, "relu": specs.Activation.RELU}
_ENGLISH_VOCABULARIES = (30522, 28996, 50265, 32128)  # By size: those of BERT (uncased and cased), RoBERTa and T5.
_LAYER_PARTS = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *(f"{side}output.{name}" for side in ("attention.", "") for name in ("dense", "LayerNorm")),
    "intermediate.dense",
)
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}


def convert(model: Published, role: str, folder: Path) -> dict[str, Any]:
    """Write the model into a new folder, and return the facts needed to run it."""
    try:
        mappings = {"embedder": _embedder, "reranker": _reranker, "generator": _generator, "verifier": _verifier}
        spec, facts = mappings[role](model)
    except (KeyError, TypeError, SafetensorError) as error:
        raise model.refusal(f"its files are damaged or laid out in an unknown way ({error})") from error
    spec.validate()
    spec.optimize(quantization=PRECISION)
    folder.mkdir()
    spec.save(str(folder))
    if "head" in facts:
        save_file(facts.pop("head"), folder / head.FILE)
    return facts | {"only_english": model.config.get("vocab_size") in _ENGLISH_VOCABULARIES}


class _Weights:
    def __init__(self, model: Published) -> None:
        self._file: Any = safe_open(model.weights(), framework="numpy")
        stored = self._file.keys()  # type: ignore[no-untyped-call]
        self._names = {re.sub(r"^(bert|roberta)\.", "", name): name for name in stored}

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def linear(self, layer: Any, *names: str) -> None:
        layer.weight = np.concatenate([self[f"{name}.weight"] for name in names])
        if f"{names[0]}.bias" in self._names:
            layer.bias = np.concatenate([self[f"{name}.bias"] for name in names])

    def norm(self, layer: Any, name: str) -> None:
        layer.gamma = self[f"{name}.weight"]
        if f"{name}.bias" in self._names:
            layer.beta = self[f"{name}.bias"]


def _embedder(model: Published) -> tuple[Any, dict[str, Any]]:
    steps = {module["type"].rpartition(".")[2] for module in model.json("modules.json")}
    if not steps:
        raise model.refusal("it has no modules.json, so it does not say how its output becomes a vector")
    _check_encoder(model)
    if unknown := steps - {"Transformer", "Pooling", "Normalize"}:
        raise model.beyond_runtime(f"it needs a {min(unknown)} layer")
    pooling = model.json("1_Pooling/config.json")
    modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    mode = str(pooling.get("pooling_mode") or "+".join(modes))
    if mode not in _POOLINGS or not pooling.get("include_prompt", True):
        raise model.beyond_runtime(f"its pooling ({mode}) is neither the mean of all tokens nor the first token")
    options = model.json("sentence_bert_config.json")
    query_prefix, passage_prefix = _prefixes(model)
    return _encoder(model, _Weights(model), model.config["num_hidden_layers"]), {
        "window": min(options.get("max_seq_length") or _positions(model), _positions(model)),
        "lower_case": bool(options.get("do_lower_case")),
        "pooling": _POOLINGS[mode],
        "query_prefix": query_prefix,
        "passage_prefix": passage_prefix,
    }


def _prefixes(model: Published) -> tuple[str, str]:
    prompts = model.json("config_sentence_transformers.json").get("prompts") or {}
    if any(prompts.values()):
        return prompts.get("query", ""), prompts.get("document") or prompts.get("passage", "")
    return prefixes_of(model.name)


def _reranker(model: Published) -> tuple[Any, dict[str, Any]]:
    if len(_labels(model)) != 1:
        raise model.refusal("a reranker must be a cross-encoder that gives one score")
    return _classifier(model)


def _verifier(model: Published) -> tuple[Any, dict[str, Any]]:
    if "entailment" not in _labels(model):
        raise model.refusal("a verifier must be a cross-encoder with a label named entailment")
    return _classifier(model)


def _labels(model: Published) -> list[str]:
    is_classifier = any(name.endswith("ForSequenceClassification") for name in model.config.get("architectures", []))
    named = model.config.get("id2label", {}) if is_classifier else {}
    return [named[number].lower() for number in sorted(named, key=int)]


def _classifier(model: Published) -> tuple[Any, dict[str, Any]]:
    """All but the last layer. That one's weights go under "head", and `head.py` runs it."""
    _check_encoder(model)
    config, weights = model.config, _Weights(model)
    if (last := config["num_hidden_layers"] - 1) < 1:
        raise model.beyond_runtime("it has only one layer")
    on_top = (
        ("pooler.dense", "classifier")
        if config["model_type"] == "bert"
        else ("classifier.dense", "classifier.out_proj")
    )
    names = {name: f"encoder.layer.{last}.{name}" for name in _LAYER_PARTS} | dict(
        zip(("pooler", "classifier"), on_top, strict=True)
    )
    return _encoder(model, weights, last), {
        "head": {
            f"{ours}.{kind}": weights[f"{theirs}.{kind}"]
            for ours, theirs in names.items()
            for kind in ("weight", "bias")
        },
        "heads": config["num_attention_heads"],
        "activation": config["hidden_act"],
        "epsilon": config["layer_norm_eps"],
        "labels": _labels(model),
        "window": min(_positions(model), 512),
    }


def _check_encoder(model: Published) -> None:
    config = model.config
    if config.get("model_type") not in _ENCODERS or "auto_map" in config:
        raise model.beyond_runtime(f"its architecture is {config.get('model_type')}, not plain BERT, RoBERTa or XLM-R")
    if config.get("position_embedding_type", "absolute") != "absolute" or config["hidden_act"] not in _ACTIVATIONS:
        raise model.beyond_runtime("its position embeddings or its activation are of an unknown kind")


def _first_position(model: Published) -> int:
    """RoBERTa and XLM-R count positions from after the padding token's id."""
    return 0 if model.config["model_type"] == "bert" else int(model.config["pad_token_id"]) + 1


def _positions(model: Published) -> int:
    return int(model.config["max_position_embeddings"]) - _first_position(model)


def _encoder(model: Published, weights: _Weights, layers: int) -> Any:
    config = model.config
    encoder = specs.TransformerEncoderSpec(
        layers,
        config["num_attention_heads"],
        pre_norm=False,
        activation=_ACTIVATIONS[config["hidden_act"]],
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][_first_position(model) :]
    weights.norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        attention = layer.self_attention
        weights.linear(attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value")))
        weights.linear(attention.linear[1], f"{at}.attention.output.dense")
        weights.norm(attention.layer_norm, f"{at}.attention.output.LayerNorm")
        weights.linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        weights.linear(layer.ffn.linear_1, f"{at}.output.dense")
        weights.norm(layer.ffn.layer_norm, f"{at}.output.LayerNorm")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.unk_token = "0"
    spec.register_vocabulary(_numerals(len(encoder.embeddings[0].weight)))
    return spec


def _generator(model: Published) -> tuple[Any, dict[str, Any]]:
    config = model.config
    if config.get("model_type") != "t5" or config.get("feed_forward_proj") != "gated-gelu":
        raise model.refusal("the built-in generator must be of the Flan-T5 family")
    weights = _Weights(model)
    spec = specs.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=specs.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["shared.weight"]
    weights.linear(spec.decoder.projection, "lm_head")
    for side in ("encoder", "decoder"):
        _t5_stack(getattr(spec, side), side, weights, config["relative_attention_max_distance"])
    vocabulary = _numerals(config["vocab_size"])
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.bos_token = spec.config.decoder_start_token = str(config["decoder_start_token_id"])
    spec.config.eos_token = str(config["eos_token_id"])
    spec.config.unk_token = "2"
    return spec, {"window": config.get("n_positions", 512)}


def _t5_stack(stack: Any, side: str, weights: _Weights, max_distance: int) -> None:
    stack.scale_embeddings = False
    weights.norm(stack.layer_norm, f"{side}.final_layer_norm")
    position_bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
    for number, layer in enumerate(stack.layer):
        at = f"{side}.block.{number}.layer"
        own = layer.self_attention
        own.queries_scale = 1.0
        own.relative_attention_bias = position_bias
        own.relative_attention_max_distance = np.int32(max_distance)
        weights.linear(own.linear[0], *(f"{at}.0.SelfAttention.{part}" for part in "qkv"))
        weights.linear(own.linear[1], f"{at}.0.SelfAttention.o")
        weights.norm(own.layer_norm, f"{at}.0.layer_norm")
        if side == "decoder":
            layer.attention.queries_scale = 1.0
            for linear, parts in zip(layer.attention.linear, ("q", "kv", "o"), strict=True):
                weights.linear(linear, *(f"{at}.1.EncDecAttention.{part}" for part in parts))
            weights.norm(layer.attention.layer_norm, f"{at}.1.layer_norm")
        last = f"{at}.{2 if side == 'decoder' else 1}"
        weights.linear(layer.ffn.linear_0, f"{last}.DenseReluDense.wi_0")
        weights.linear(layer.ffn.linear_0_noact, f"{last}.DenseReluDense.wi_1")
        weights.linear(layer.ffn.linear_1, f"{last}.DenseReluDense.wo")
        weights.norm(layer.ffn.layer_norm, f"{last}.layer_norm")


def _numerals(size: int) -> list[str]:
    """The runtime wants a vocabulary, but only ever sees ids: each token is named by its own."""
    return [str(token) for token in range(size)]
