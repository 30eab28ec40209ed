"""Videos whose frames show their own number."""

from fractions import Fraction

import av
import numpy as np

B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:keyint=12:scenecut=0", "qp": "10"}


def numbered(number):
    pixels = np.zeros((64, 128), np.uint8)
    for bit in range(8):
        pixels[:32, 16 * bit : 16 * bit + 16] = 230 if number >> bit & 1 else 20
    pixels[32:] = np.roll(np.linspace(20, 230, 128).astype(np.uint8), number)
    return pixels


def number_in(pixels):
    return sum(1 << bit for bit in range(8) if pixels[16, 16 * bit + 8] > 128)


def write_video(path, frames, codec="libx264", options=B_FRAMES, *, times=None, rate=25, mux=None):
    with av.open(str(path), "w", options=mux) as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.cctx.height, stream.cctx.width = frames[0].shape
        stream.cctx.pix_fmt = {"mjpeg": "yuvj420p", "rawvideo": "bgr24"}.get(codec, "yuv420p")
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.dstack([pixels] * 3), "rgb24")
            frame.pts, frame.time_base = times[index] if times else index, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
