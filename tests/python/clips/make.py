"""Writes this folder's clips with the ffmpeg program, and the digests of its decoded planes.

They are kept in the repository because a GPU host often has FFmpeg's decoders but no encoders.
"""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

SOURCE = "-f lavfi -i testsrc2=size=160x144:rate=25 -frames:v 30 -threads 1 -fflags +bitexact"
H264 = "-c:v libx264 -preset veryfast -crf 32 -g 10 -sc_threshold 0"
HEVC = "-c:v libx265 -preset ultrafast -crf 34 -x265-params log-level=none:keyint=10:info=0"
VP9 = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -b:v 0 -crf 50 -g 10"
MPEG2 = "-c:v mpeg2video -q:v 20 -g 9 -bf 2"
EXACT_CROP = ("-flags", "unaligned")
RECIPES = {
    "h264.mp4": f"{H264} -movflags +faststart",
    "h264.mkv": H264,
    "h264.avi": H264,
    "late_start.ts": f"{H264} -x264-params open-gop=1 -output_ts_offset 100",
    "variable_rate.mkv": f"{H264} -vf setpts=N*N/25/TB -fps_mode passthrough",
    "intra_refresh.h264": f"{H264} -x264-params intra-refresh=1:keyint=10",
    "interlaced.mp4": f"{H264} -flags +ildct+ilme",
    "h264_444.mp4": f"{H264} -pix_fmt yuv444p",
    "rgb.mp4": "-c:v libx264rgb -preset veryfast -crf 40 -g 10",
    "hevc.mp4": HEVC,
    "hevc_10.mp4": f"{HEVC} -pix_fmt yuv420p10le",
    "hevc_12.mkv": f"{HEVC} -pix_fmt yuv420p12le",
    "hevc_444.mkv": f"{HEVC} -pix_fmt yuv444p",
    "hevc_444_10.mkv": f"{HEVC} -pix_fmt yuv444p10le",
    "hevc_gray.mkv": f"{HEVC} -pix_fmt gray",
    "hevc_cropped.mp4": f"{HEVC}:temporal-layers=1 -bsf:v hevc_metadata=crop_left=6:crop_top=4",
    "vp9.webm": VP9,
    "vp9_10.webm": f"{VP9} -pix_fmt yuv420p10le",
    "vp9_odd.ivf": f"{VP9} -vf scale=159:145",
    "vp9_tiles.ivf": f"{VP9} -vf scale=512:136 -crf 60 -tile-columns 1 -tile-rows 1",
    "vp9_red.ivf": f"{VP9} -vf scale=768:768,drawbox=color=red:thickness=fill -tile-columns 0",
    "vp9_hidden.ivf": "-c:v libvpx-vp9 -b:v 0 -crf 50 -g 15 -lag-in-frames 16 -pass 2",
    "packed_b_frames.avi": "-c:v libxvid -q:v 20 -g 9 -bf 2 -vf scale=96:64",
    "progressive.mpg": MPEG2,
    "interlaced.mpg": f"{MPEG2} -flags +ildct+ilme -vf crop=160:128",
}


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-nostdin", "-y", *arguments])


def main():
    folder = Path(__file__).parent
    digests = {}
    for name, recipe in RECIPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            for each in dict.fromkeys([recipe.replace("-pass 2", "-pass 1"), recipe]):
                arguments = f"{SOURCE} {each} -passlogfile {scratch}/log".split()
                ffmpeg(*arguments, folder / name)
        if name.endswith(".mpg") or "xvid" in recipe:  # whose rounding depends on the decoder
            continue
        planes = ffmpeg(
            *EXACT_CROP, "-i", folder / name, "-fps_mode", "passthrough", "-f", "rawvideo", "-"
        )
        digests[name] = hashlib.sha256(planes).hexdigest()
    (folder / "planes.json").write_text(json.dumps(digests, indent=2) + "\n")


if __name__ == "__main__":
    main()
