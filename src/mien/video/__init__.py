"""Read upright grey frames from a clip, chosen by time, in bounded memory."""

from mien.video.containers import is_video
from mien.video.frames import sample_frames, timed_frames

__all__ = ["is_video", "sample_frames", "timed_frames"]
