"""Tokens a second of llama-bench, on its CPU back end and on the simulator."""

import json
import subprocess
import sys

import gguf

PROMPT, GENERATED = 64, 32


def speeds(model, where, checks):
    command = f"cutwin run --devices a100 --checks {checks} --report report.jsonl -- llama-bench -m {model}.gguf {where} -t 1 -p {PROMPT} -n {GENERATED} -r 3 -o json"
    done = subprocess.run(command.split(), capture_output=True, text=True, errors="replace")
    if not done.stdout.lstrip().startswith("["):
        sys.exit(f"{command} failed:\n{done.stderr[-3000:]}")
    rows, _ = json.JSONDecoder().raw_decode(done.stdout.lstrip())
    return [max(row["samples_ts"]) for row in rows]


gguf.write("f16.gguf", seed=1, hidden=768)
print("| Weights | Work | CPU back end, per token | Checks off | Checks on |\n|---|---|---|---|---|")
for model in sys.argv[1:] or ("f16", "q8_0", "q4_k_m"):
    if model != "f16":
        subprocess.run(["env", "LD_LIBRARY_PATH=libs", "llama-quantize", "f16.gguf", f"{model}.gguf", model, "1"], capture_output=True, check=True)
    sides = speeds(model, "-dev none -ngl 0 -nopo 1", "none"), speeds(model, "-ngl 99", "none"), speeds(model, "-ngl 99", "all")
    for work, (cpu, off, on) in zip((f"a prompt of {PROMPT} tokens", "generation"), zip(*sides)):
        print(f"| {model} | {work} | {1e6 / cpu:.0f} µs | {cpu / off:.0f} | {cpu / on:.0f} |", flush=True)
