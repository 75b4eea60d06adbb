"""The shape of LongVideoAgent (Liu et al. 2026): a master calls a grounding agent and a vision agent.

Unlike the original, the master uses native tool calls and is not trained, and a clip is one generated frame.
"""

from collections.abc import Mapping

from videos import clips, frame, subtitles

import evo_mas

PROMPTS = {
    "master": "Answer a question on a video that you cannot see. Find the clip, look, and reply in one word.",
    "grounding": "Find the clip whose subtitles match the request. <keep>Reply with its number.</keep>",
    "vision": "Answer from the frame alone, in one sentence.",
    "find_clip": "Gives the number of the clip in which something is said.",
    "look": "Answers a question about what a clip shows.",
}


async def answer(prompts: Mapping[str, str], question: evo_mas.Question, client: evo_mas.AsyncClient) -> str:
    video = int(question.texts["video"])

    async def find_clip(request: str) -> str:
        return await client.ask("grounding", f"{subtitles(video)}\n\nRequest: {request}")

    async def look(clip: int, query: str) -> str:
        shown = dict(enumerate(clips(video), 1))
        if clip not in shown:
            return f"The clips are 1 to {len(shown)}."
        picture = {"type": "image_url", "image_url": {"url": frame(shown[clip])}}
        turn = {"role": "user", "content": [picture, {"type": "text", "text": query}]}
        return await client.chat("vision", [{"role": "system", "content": prompts["vision"]}, turn])

    return await client.ask("master", question.texts["question"], tools=[find_clip, look])


system = evo_mas.System(PROMPTS, answer, not_agents=["find_clip", "look"])
