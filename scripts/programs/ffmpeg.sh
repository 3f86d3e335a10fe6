use ffmpeg ffmpeg=9.0.2
python3 "$here/ffmpeg.py" cutwin run --devices a100 --
