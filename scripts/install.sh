# For scripts to source. install NAME PACKAGE... puts conda-forge packages in $tools/NAME, once.
install() {
	local prefix=$tools/$1
	shift
	if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
		rm -rf "$prefix"
		micromamba create -y -q -p "$prefix" -c conda-forge "$@" && echo "$*" >"$prefix/.packages"
	fi
}

# use NAME PACKAGE... installs conda-forge packages as a machine with a driver would, and puts their programs first.
use() {
	CONDA_OVERRIDE_CUDA=13.0 install "$@"
	export CONDA_PREFIX=$tools/$1 PATH=$tools/$1/bin:$PATH
}

use_nvcc() { use cuda13 cuda-version=13.0 cuda-cudart-dev cuda-driver-dev cuda-crt-dev_linux-64 cuda-nvcc-tools cuda-nvcc-impl cuda-nvrtc cuda-nvrtc-dev; }
use_triton() { use triton triton=3.6.0 numpy cuda-cudart-dev_linux-64; }
