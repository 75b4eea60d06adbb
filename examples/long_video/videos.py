"""Invented videos, each a function of its number. Run this file to write the questions again."""

import base64
import csv
import io
import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

TOPICS = ["the rent", "a wedding", "the exam", "a lost key", "dinner", "the storm", "a new job", "the cat"]
COLOURS = ["red", "green", "blue", "yellow"]
VIDEOS, CLIPS = 24, 6


class Clip(NamedTuple):
    topic: str  # in the subtitles alone
    colour: str  # in the frame alone


def clips(video: int) -> list[Clip]:
    rng = random.Random(video)
    return [Clip(topic, rng.choice(COLOURS)) for topic in rng.sample(TOPICS, CLIPS)]


def subtitles(video: int) -> str:
    return "\n".join(f"Clip {n}: We must talk about {clip.topic}." for n, clip in enumerate(clips(video), 1))


def frame(clip: Clip) -> str:
    """A room with a door, as a data URL."""
    image, file = Image.new("RGB", (128, 96), "white"), io.BytesIO()
    ImageDraw.Draw(image).rectangle((44, 16, 84, 95), fill=clip.colour, outline="black")
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


if __name__ == "__main__":
    with Path(__file__).with_name("questions.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["video", "question", "answer"])
        for video in range(VIDEOS):
            for clip in random.Random(-video).sample(clips(video), 2):
                writer.writerow(
                    [video, f"What colour is the door while they discuss {clip.topic}?", clip.colour]
                )
