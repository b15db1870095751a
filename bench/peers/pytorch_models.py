"""The works of bench/suites/models.lua: Llama as `transformers` runs it, and written by hand.

The one by hand joins its matrices as ours does, and uses PyTorch's fused norm and attention.
"""

import tempfile
from copy import copy
from functools import cache, partial

from harness import expect
from pytorch_data import DEVICE, hashes, reals, torch

F = torch.nn.functional
HEAD_WIDTH, EPSILON, THETA, SAMPLED = 64, 1e-6, 10000.0, 8


@cache
def make_weights(width, layers, vocabulary):
    shapes = {"model.embed_tokens": (vocabulary, width), "model.norm": (width,)}
    for layer in range(layers):
        own = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (width, width),
            "self_attn.k_proj": (width // 4, width),
            "self_attn.v_proj": (width // 4, width),
            "self_attn.o_proj": (width, width),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (4 * width, width),
            "mlp.up_proj": (4 * width, width),
            "mlp.down_proj": (width, 4 * width),
        }
        shapes.update({f"model.layers.{layer}.{name}": shape for name, shape in own.items()})

    def weights_of(shape, salt):
        x = reals(*shape, salt=salt)
        return (x * (0.2 / shape[1] ** 0.5) if len(shape) == 2 else x / 64 + 1).bfloat16()

    return {f"{n}.weight": weights_of(s, salt) for salt, (n, s) in enumerate(shapes.items(), 1)}


@cache
def by_hand(width, layers, vocabulary, length):
    """Gives a function of the prompt's tokens from some position on."""
    weights, heads = make_weights(width, layers, vocabulary), width // HEAD_WIDTH
    groups, embeddings = heads // 4, weights["model.embed_tokens.weight"]
    frequencies = THETA ** -(torch.arange(0, HEAD_WIDTH, 2, device=DEVICE) / HEAD_WIDTH)
    angles = torch.outer(torch.arange(length, device=DEVICE), frequencies)
    cosines = torch.cat([angles.cos(), angles.cos()], 1).bfloat16()
    sines = torch.cat([-angles.sin(), angles.sin()], 1).bfloat16()

    def layer_of(number):
        def joined(*names):
            return torch.cat([weights[f"model.layers.{number}.{name}.weight"] for name in names])

        return (
            joined("input_layernorm"),
            joined("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
            joined("self_attn.o_proj"),
            joined("post_attention_layernorm"),
            joined("mlp.gate_proj", "mlp.up_proj"),
            joined("mlp.down_proj"),
            *embeddings.new_zeros(2, 1, groups, length, HEAD_WIDTH),
        )

    def norm(x, scales):
        return F.rms_norm(x, (width,), scales, EPSILON)

    stack = [layer_of(number) for number in range(layers)]

    def forward(tokens, first):
        x, cos, sin = embeddings[tokens], cosines[first:], sines[first:]
        for attention_norm, qkv, mix, network_norm, widen, narrow, keys, values in stack:
            own = F.linear(norm(x, attention_norm), qkv).view(1, len(x), -1, HEAD_WIDTH)
            turned, new_values = own.transpose(1, 2).split([heads + groups, groups], 1)
            turned = turned * cos + turned.roll(HEAD_WIDTH // 2, -1) * sin
            keys[:, :, first:], values[:, :, first:] = turned[:, heads:], new_values
            found = F.scaled_dot_product_attention(
                turned[:, :heads], keys, values, is_causal=first == 0, enable_gqa=True
            )
            x = x + F.linear(found.transpose(1, 2).reshape(x.shape), mix)
            gates, passed = F.linear(norm(x, network_norm), widen).chunk(2, -1)
            x = x + F.linear(F.silu(gates) * passed, narrow)
        return F.linear(norm(x[-1], weights["model.norm.weight"]), embeddings)

    return forward


@cache
def by_transformers(width, layers, vocabulary, length):
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=width // HEAD_WIDTH,
        num_key_value_heads=width // HEAD_WIDTH // 4,
        vocab_size=vocabulary,
    )
    with torch.device(DEVICE):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    weights = make_weights(width, layers, vocabulary)
    model.load_state_dict({**weights, "lm_head.weight": weights["model.embed_tokens.weight"]})
    whole = None

    def forward(tokens, first):
        nonlocal whole
        past = None
        if first:
            # A cache grows with each call, so this takes a shallow copy of the prompt's.
            past = copy(whole)
            past.layers = [copy(layer) for layer in whole.layers]
            past.crop(-len(tokens))
        result = model(tokens[None], past_key_values=past, logits_to_keep=1)
        whole = whole if first else result.past_key_values
        return result.logits[0, -1]

    return forward


def replayed(call):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = call()

    def replay():
        graph.replay()
        return logits

    return replay


def run(make, work, width, layers, vocabulary, length):
    """Our side compares its logits with the sampled ones."""
    forward = torch.inference_mode()(make(width, layers, vocabulary, length))
    prompt = hashes(length) % vocabulary
    read_prompt, read_token = partial(forward, prompt, 0), partial(forward, prompt[-1:], length - 1)
    expect((read_prompt() - read_token()).abs().max() < 0.3)
    call = read_prompt if work == "prompt" else read_token
    call = replayed(call) if work == "graph" else call
    return {"call": call, **{f"logit{n}": x for n, x in enumerate(call()[:SAMPLED].tolist())}}


def load_weights(*sizes):
    from safetensors.torch import load_file, save_file

    weights, folder = make_weights(*sizes), tempfile.TemporaryDirectory()
    save_file(weights, f"{folder.name}/model.safetensors")

    def call():
        return load_file(f"{folder.name}/model.safetensors", DEVICE)

    loaded = call()
    expect(all(torch.equal(loaded[name], array) for name, array in weights.items()))
    return call


WORKS = {
    "transformers-prompt": partial(run, by_transformers, "prompt"),
    "transformers-token": partial(run, by_transformers, "token"),
    "transformers-graph": partial(run, by_transformers, "graph"),
    "llama-prompt": partial(run, by_hand, "prompt"),
    "llama-token": partial(run, by_hand, "token"),
    "llama-graph": partial(run, by_hand, "graph"),
    "load-weights": load_weights,
}
