use llama 'llama.cpp=7700=cuda130*' libcublas-dev
python3 "$here/llama.py"
