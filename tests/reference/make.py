"""Writes outputs.json and the two tiny models. Run it with a Python that has sentence-transformers.

The tiny models have random weights. They check how the XLM-R family is mapped, without a download of a gigabyte.
"""

import json
import shutil
import string
from pathlib import Path

import tokenizers
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer

HERE = Path(__file__).parent
QUERY = "How long do I have to return a bicycle?"
CLAIM = "A bicycle can be returned."
PASSAGES = ["Customers may return a bicycle within 30 days of delivery.", "Der Laden öffnet um 9 Uhr; call +31 10 555."]
EMBEDDERS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("", ""),
    "intfloat/e5-small-v2": ("query: ", "passage: "),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("", ""),
}


def vectors(model, texts):
    rows = SentenceTransformer(str(model)).encode(texts, normalize_embeddings=True)
    return rows.astype(float).round(3).tolist()


def logits(model, pairs=tuple((QUERY, passage) for passage in PASSAGES)):
    return CrossEncoder(str(model)).predict(list(pairs), activation_fn=lambda raw: raw).astype(float).round(3).tolist()


def tiny(name, kind):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *string.ascii_letters]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(pieces),
        max_position_embeddings=130,
        type_vocab_size=1,
        num_labels=1,
        initializer_range=0.3,
        **sizes,
    )
    shutil.rmtree(folder := HERE / name, ignore_errors=True)
    torch.manual_seed(0)
    kind(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    return folder


embedder = tiny("tiny-embedder", transformers.XLMRobertaModel)
steps = enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
modules = [
    {"name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"} for at, (path, kind) in steps
]
(embedder / "modules.json").write_text(json.dumps(modules))
(embedder / "1_Pooling").mkdir()
(embedder / "1_Pooling" / "config.json").write_text(json.dumps({"embedding_dimension": 16, "pooling_mode": "cls"}))
outputs = {
    "query": QUERY,
    "passages": PASSAGES,
    "embedders": {
        name: vectors(name, [q + QUERY, *(p + text for text in PASSAGES)]) for name, (q, p) in EMBEDDERS.items()
    },
    "reranker": logits("cross-encoder/ms-marco-MiniLM-L6-v2"),
    "verifier": logits("cross-encoder/nli-MiniLM2-L6-H768", [(passage, CLAIM) for passage in PASSAGES]),
    "claim": CLAIM,
    "tiny": {
        "embedder": vectors(embedder, PASSAGES),
        "reranker": logits(tiny("tiny-reranker", transformers.XLMRobertaForSequenceClassification)),
    },
}
(HERE / "outputs.json").write_text(json.dumps(outputs, separators=(",", ":")) + "\n")
