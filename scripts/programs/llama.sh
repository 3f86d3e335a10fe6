use llama 'llama.cpp=7700=cuda130*' libcublas-dev
# Its package brings cuBLAS's headers, which are too large for the ordinary tests to fetch.
CUTWIN_TEST_CUBLAS=$CONDA_PREFIX/targets/x86_64-linux/include go -C "$root" test ./integration -run TheTableOfCublas
cutwin libs libs # llama-quantize uses no device, but does not start without a driver
python3 "$here/llama.py"
