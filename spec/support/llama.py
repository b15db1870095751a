"""Makes tiny models for the Llama example, with the answers that it should give.

Each maker writes a folder in Hugging Face's manner, and in it `answers.json`.
"""

import json
import os

import ml_dtypes
import numpy as np
import safetensors.numpy
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

LLAMA_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
FRAGMENTS = [
    *"the The cat thecat aaaa aaa it's I'LL we've naïve ß Ωμέγα 日本語 🙂".split(),
    *"7 42 12345 3.14 ½ ٣٤".split(),
    *"<|begin|> <|end|> <|end <|end|>! ... -- ( ) \\ \" e\u0301 \x00 \x7f \xad".split(" "),
    *[" ", " ", " ", "   ", "\r\n", "\n\n ", *"\n\t\xa0\x85\u180e\u2003\u3000"],
]
# The wavelengths of a head's pairs lie below, within and above the range that is blended.
STRETCH = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
CONFIG = {
    "model_type": "llama",
    "vocab_size": 400,
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 1024,
    "rms_norm_eps": 1e-2,
}
THETA = 500.0


def write(folder, name, value):
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{name}", "w") as file:
        json.dump(value, file)


def texts(count, seed):
    random = np.random.default_rng(seed)
    picks = (random.integers(len(FRAGMENTS), size=random.integers(30)) for _ in range(count))
    return ["".join(FRAGMENTS[pick] for pick in own) for own in picks]


def make_tokenizer(folder, manner, count):
    """The manner is that of "llama" 3, or of "smol" (SmolLM), with merges in the old form."""
    is_llama = manner == "llama"
    tokenizer = Tokenizer(models.BPE(ignore_merges=is_llama))
    first = pre_tokenizers.Split(Regex(LLAMA_WORDS), "isolated")
    first = first if is_llama else pre_tokenizers.Digits(individual_digits=True)
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not is_llama)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([first, last])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=CONFIG["vocab_size"] - 2,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<|begin|>", "<|end|>", "<|end|>!"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts(300, 1), trainer)
    tokenizer.add_tokens(["|end", "<|begin|>("])
    if is_llama:
        begin = processors.TemplateProcessing("<|begin|> $A", special_tokens=[("<|begin|>", 0)])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), begin])
    saved = json.loads(tokenizer.to_str())
    # Without its last merges, some words of the vocabulary can only be found whole.
    merges = saved["model"]["merges"][:-20]
    saved["model"]["merges"] = merges if is_llama else [" ".join(merge) for merge in merges]
    write(folder, "tokenizer.json", saved)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    cases = [{"text": text, "tokens": tokenizer.encode(text).ids} for text in texts(count, 2)]
    write(folder, "answers.json", [{**c, "decoded": tokenizer.decode(c["tokens"])} for c in cases])
    return tokenizer


def random_weights(is_tied):
    random, head = np.random.default_rng(3), CONFIG["head_dim"]
    width, inner = CONFIG["hidden_size"], CONFIG["intermediate_size"]
    queries, keys = CONFIG["num_attention_heads"] * head, CONFIG["num_key_value_heads"] * head
    shapes = {"model.embed_tokens": (CONFIG["vocab_size"], width), "model.norm": (width,)}
    if not is_tied:
        shapes["lm_head"] = shapes["model.embed_tokens"]
    for layer in range(CONFIG["num_hidden_layers"]):
        own = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (queries, width),
            "self_attn.k_proj": (keys, width),
            "self_attn.v_proj": (keys, width),
            "self_attn.o_proj": (width, queries),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (inner, width),
            "mlp.up_proj": (inner, width),
            "mlp.down_proj": (width, inner),
        }
        shapes.update({f"model.layers.{layer}.{name}": shape for name, shape in own.items()})
    return {
        f"{name}.weight": random.normal(len(shape) == 1, 1.5 * width**-0.5, shape)
        for name, shape in shapes.items()
    }


def frequencies(is_stretched):
    plain = THETA ** -(np.arange(0, CONFIG["head_dim"], 2) / CONFIG["head_dim"])
    turns = STRETCH["original_max_position_embeddings"] * plain / (2 * np.pi)
    ends = [STRETCH["low_freq_factor"], STRETCH["high_freq_factor"]]
    return plain * (np.interp(turns, ends, [1 / STRETCH["factor"], 1]) if is_stretched else 1)


def logits_of(weights, tokens, is_stretched):
    """After the last token, in f64, with no cache. A pair of RoPE is a complex number here."""
    count, width = len(tokens), CONFIG["head_dim"]
    turn = np.exp(1j * np.outer(np.arange(count), frequencies(is_stretched)))

    def weight(name):
        return weights[name + ".weight"].astype(np.float64)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + CONFIG["rms_norm_eps"]) * weight(name)

    def heads(x, name):
        own = (x @ weight(name).T).reshape(count, -1, width).swapaxes(0, 1)
        return own.repeat(CONFIG["num_attention_heads"] // len(own), 0)

    def turned(x):
        return (x[..., : width // 2] + 1j * x[..., width // 2 :]) * turn

    x = weight("model.embed_tokens")[tokens]
    for layer in (f"model.layers.{n}." for n in range(CONFIG["num_hidden_layers"])):
        y = norm(x, layer + "input_layernorm")
        q, k, v = (heads(y, f"{layer}self_attn.{letter}_proj") for letter in "qkv")
        shares = np.tril(np.exp((turned(q) @ turned(k).conj().mT).real / width**0.5))
        found = (shares / shares.sum(-1, keepdims=True)) @ v
        x = x + found.swapaxes(0, 1).reshape(count, -1) @ weight(layer + "self_attn.o_proj").T
        y = norm(x, layer + "post_attention_layernorm")
        gate, up = (y @ weight(f"{layer}mlp.{name}_proj").T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weight(layer + "mlp.down_proj").T
    output = "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
    return weight(output) @ norm(x[-1], "model.norm")


def make_model(folder, dtype, rope, is_tied, files, length, count):
    """Answers with a prompt of that length, and the `count` likeliest tokens after it."""
    tokenizer = make_tokenizer(folder, "llama", 0)
    dtype = getattr(ml_dtypes, dtype, dtype)
    weights = {name: array.astype(dtype) for name, array in random_weights(is_tied).items()}
    settings = {
        "plain": {"rope_theta": THETA, "rope_scaling": None},
        "old": {"rope_theta": THETA, "rope_scaling": STRETCH},
        "new": {"rope_parameters": {"rope_theta": THETA, **STRETCH}},
    }
    write(folder, "config.json", {**CONFIG, **settings[rope], "tie_word_embeddings": is_tied})
    names = [f"model-{n}.safetensors" for n in range(files)] if files > 1 else ["model.safetensors"]
    places = {name: names[number % files] for number, name in enumerate(weights)}
    for file in names:
        own = {name: array for name, array in weights.items() if places[name] == file}
        safetensors.numpy.save_file(own, f"{folder}/{file}")
    if files > 1:
        write(folder, "model.safetensors.index.json", {"weight_map": places})
    text = "".join(str(n * n % 10) + "~" for n in range(length))[: length - 1]
    prompt, tokens, logits = tokenizer.encode(text).ids, [], []
    for _ in range(count):
        logits.append(logits_of(weights, prompt + tokens, rope != "plain").tolist())
        tokens.append(int(np.argmax(logits[-1])))
    answers = {"text": text, "prompt": prompt, "tokens": tokens, "logits": logits}
    write(folder, "answers.json", {**answers, "continued": tokenizer.decode(prompt + tokens)})


def make_with_transformers(folder, length, count):
    """The same of a model that `transformers` initialises, saves and runs."""
    import torch
    import transformers

    torch.manual_seed(4)
    settings = {name: value for name, value in CONFIG.items() if name != "model_type"}
    settings.update(rope_theta=THETA, rope_scaling=dict(STRETCH), eos_token_id=None)
    config = transformers.LlamaConfig(**settings, initializer_range=0.2)
    model = transformers.LlamaForCausalLM(config).eval()
    model.save_pretrained(folder, max_shard_size="100KB")
    prompt = torch.randint(config.vocab_size, (1, length))
    made = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        max_new_tokens=count,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    answers = {"prompt": prompt[0].tolist(), "tokens": made.sequences[0, length:].tolist()}
    write(folder, "answers.json", {**answers, "logits": torch.cat(made.logits).tolist()})
