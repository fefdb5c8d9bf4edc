"""Checks an `openai` client's answers in process. Set OPENAI_BASE_URL and OPENAI_API_KEY."""

from pathlib import Path

from openai import OpenAI

import quco

client = quco.wrap(OpenAI(), kb=Path(__file__).parent / "kb")

reply = client.chat.completions.create(
    model=client.models.list().data[0].id,
    messages=[{"role": "user", "content": "Where is the team that runs the build cache based?"}],
)
print(reply.choices[0].message.content)
for sentence in reply.quco["sentences"]:
    print(sentence["status"], sentence["text"])
