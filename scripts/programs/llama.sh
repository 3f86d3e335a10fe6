use llama 'llama.cpp=7700=cuda130*' libcublas-dev
cutwin libs libs # llama-quantize uses no device, but does not start without a driver
python3 "$here/llama.py"
