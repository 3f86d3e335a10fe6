#!/usr/bin/env bash
# Compiles each NAME.cu to NAME.ptx beside it, with line information and no paths. Needs nvcc and ptxas on PATH. ARCH sets the target, and VERSION a later version.
# Drivers refuse PTX that is newer than they are, so it gets CUDA 12.0's version, and ptxas confirms that this will do.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for source in "$@"; do
	nvcc -ptx -lineinfo -DNDEBUG -arch="compute_${ARCH:-75}" -o "$work/raw.ptx" "$source"
	sed -E 's|^(\s*\.file\s+[0-9]+\s+")[^"]*/|\1|; s|^\.version .*|.version '"${VERSION:-8.0}"'|' "$work/raw.ptx" >"$work/new.ptx"
	ptxas -arch="sm_${ARCH:-75}" -o /dev/null "$work/new.ptx"
	cp "$work/new.ptx" "${source%.cu}.ptx"
done
