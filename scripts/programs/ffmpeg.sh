use ffmpeg ffmpeg=9.0.2
# Its filters destroy a texture while its kernel is queued.
python3 "$here/ffmpeg.py" cutwin run --devices a100 --checks all,-use-after-free --
