"""Puts QuCo around a LangChain chat model. Set OPENAI_BASE_URL, OPENAI_API_KEY and MODEL."""

import os
from pathlib import Path

from langchain_openai import ChatOpenAI

from quco.langchain import ChatQuCo

chat = ChatQuCo(ChatOpenAI(model=os.environ["MODEL"]), kb=Path(__file__).parent / "kb")

for chunk in chat.stream("Where is the team that runs the build cache based?"):
    print(chunk.content, end="")
print()
