"""Writes a small LLaMA model of seeded random weights, as a GGUF file of version 3."""

import math
import random
import struct

WIDTH, HEADS, KV_HEADS, LAYERS, ALIGN = 256, 4, 2, 2, 32
U32, I32, F32, STRING, ARRAY = 4, 5, 6, 8, 9


def packed(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    if kind == ARRAY:
        return struct.pack("<IQ", value[0], len(value[1])) + b"".join(packed(value[0], v) for v in value[1])
    return struct.pack({U32: "<I", I32: "<i", F32: "<f"}[kind], value)


def padded(data):
    return data + bytes(-len(data) % ALIGN)


def write(path, seed, hidden):
    rng = random.Random(seed)
    # One token for each byte, and letters enough to fill a multiple of 32.
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{b:02X}>" for b in range(256)] + list("▁abcdefghijklmnopqrstuvwxyz.,")
    settings = {
        "general.architecture": (STRING, "llama"),
        "general.file_type": (U32, 1),
        "llama.context_length": (U32, 512),
        "llama.embedding_length": (U32, WIDTH),
        "llama.feed_forward_length": (U32, hidden),
        "llama.block_count": (U32, LAYERS),
        "llama.attention.head_count": (U32, HEADS),
        "llama.attention.head_count_kv": (U32, KV_HEADS),
        "llama.attention.layer_norm_rms_epsilon": (F32, 1e-5),
        "tokenizer.ggml.model": (STRING, "llama"),
        "tokenizer.ggml.tokens": (ARRAY, (STRING, tokens)),
        "tokenizer.ggml.scores": (ARRAY, (F32, [0.0] * len(tokens))),
        "tokenizer.ggml.token_type": (ARRAY, (I32, [2, 3, 3] + [6] * 256 + [1] * (len(tokens) - 259))),
    }
    tensors = []

    def matrix(name, inputs, outputs, gain=1.0):
        values = [rng.gauss(0, gain / math.sqrt(inputs)) for _ in range(inputs * outputs)]
        tensors.append((name, (inputs, outputs), 1, struct.pack(f"<{len(values)}e", *values)))

    def norm(name):
        tensors.append((name, (WIDTH,), 0, struct.pack(f"<{WIDTH}f", *(rng.uniform(0.8, 1.2) for _ in range(WIDTH)))))

    # The gains make attention and the logits far from uniform, so that every layer shows in the perplexity.
    matrix("token_embd", WIDTH, len(tokens), 8)
    kv = WIDTH // HEADS * KV_HEADS
    for i in range(LAYERS):
        norm(f"blk.{i}.attn_norm")
        norm(f"blk.{i}.ffn_norm")
        for name, *shape in [("attn_q", WIDTH, WIDTH, 2), ("attn_k", WIDTH, kv), ("attn_v", WIDTH, kv), ("attn_output", WIDTH, WIDTH),
                             ("ffn_gate", WIDTH, hidden), ("ffn_up", WIDTH, hidden), ("ffn_down", hidden, WIDTH)]:
            matrix(f"blk.{i}.{name}", *shape)
    norm("output_norm")
    matrix("output", WIDTH, len(tokens), 1.5)

    head, data = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(settings)), b""
    for key, (kind, value) in settings.items():
        head += packed(STRING, key) + packed(U32, kind) + packed(kind, value)
    for name, shape, kind, values in tensors:
        head += packed(STRING, name + ".weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, len(data))
        data += padded(values)
    with open(path, "wb") as file:
        file.write(padded(head) + data)
