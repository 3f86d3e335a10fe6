"""llama.cpp's perplexity with all layers on the device, against its CPU back end."""

import itertools
import json
import os
import random
import re
import subprocess
import time
from pathlib import Path

import gguf

# Mistakes of llama.cpp's own, which docs/programs.md explains. Any other finding fails the run.
BARRIER, RACE = ("barrier", "flash_attn_ext_f16"), ("global-race", "mul_mat_vec_f")


def perplexity(model, batch, flash, where="-ngl 99", expected=(), **variables):
    report = Path("report.jsonl")
    report.write_text("")
    command = f"llama-perplexity -m {model}.gguf -f text -c 128 -b 128 -ub {batch} -fa {flash} {where} --chunks 1 -t 1 --no-warmup"
    done = subprocess.run(f"cutwin run --devices a100 --report {report} -- {command}".split(), env=os.environ | variables,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    log, findings = done.stdout, [json.loads(line) for line in report.read_text().splitlines()]
    found = {next((e for e in expected if e[0] == f["kind"] and e[1] in f["labels"]), json.dumps(f)) for f in findings}
    assert found == set(expected), f"{command}: {found}"
    assert done.returncode == bool(expected) and "llama-perplexity failed" not in log, log[-6000:]
    assert ("offloaded 3/3 layers" in log and "CUDA0 model buffer" in log) == ("-ngl" in where), log
    return float(re.search(r"PPL = ([\d.]+)", log)[1])


def compare(model, batch, flash, **variables):
    want, start = perplexity(model, batch, flash, "-dev none"), time.monotonic()
    got = perplexity(model, batch, flash, expected=[BARRIER] * (batch == 1 and flash == "on"), **variables)
    print(f"{model}, batch {batch}, flash attention {flash}: {got} against {want}, {got / want - 1:+.2%}, in {time.monotonic() - start:.0f} s", flush=True)
    assert abs(got / want - 1) < 0.01


Path("text").write_text("".join(random.Random(2).choices("abcdefghijklmnopqrstuvwxyz ", k=400)))
gguf.write("f16.gguf", seed=1, hidden=768)
for model in "f16", "q8_0", "q4_k_m":
    if model != "f16":
        subprocess.run(["env", "LD_LIBRARY_PATH=libs", "llama-quantize", "f16.gguf", f"{model}.gguf", model, "1"], capture_output=True, check=True)
    for batch, flash in itertools.product((1, 64), ("on", "off")):
        compare(model, batch, flash)

# With these widths a fused kernel's output lies over its input.
gguf.write("narrow.gguf", seed=1, hidden=512)
print(f"narrow, batch 1, with its race: {perplexity('narrow', 1, 'off', expected=[RACE])}", flush=True)
compare("narrow", 1, "off", GGML_CUDA_DISABLE_FUSION="1")
