"""FFmpeg's CUDA filters against their twins for the CPU. The arguments are a command that runs a program."""

import subprocess
import sys


def frames(prefix, filters):
    source = "-v error -f lavfi -i testsrc2=size=128x96:rate=4:duration=1,format=yuv420p".split()
    return subprocess.run([*prefix, "ffmpeg", *source, "-vf", filters, "-f", "rawvideo", "-"], stdout=subprocess.PIPE, check=True).stdout


# The last of each is the mean difference of a byte that is allowed: the twins round and treat edges in their own ways.
for cuda, cpu, allowed in [
    ("transpose_cuda=clock", "transpose=clock", 0),
    ("scale_cuda=256:192:interp_algo=nearest", "scale=256:192:flags=neighbor", 0),
    ("scale_cuda=256:192:interp_algo=bicubic:param=0.6", "scale=256:192:flags=bicubic", 0.1),
    ("yadif_cuda", "yadif", 0.1),
]:
    got, want = frames(sys.argv[1:], f"hwupload_cuda,{cuda},hwdownload,format=yuv420p"), frames([], cpu)
    difference = sum(abs(a - b) for a, b in zip(got, want, strict=True)) / len(want)
    print(f"{cuda}: bytes differ by {difference:.3f} on average", flush=True)
    assert difference <= allowed
