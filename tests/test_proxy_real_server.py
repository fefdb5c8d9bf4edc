import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests

from proxies import wait_until

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FACTS = {
    "In which year was Team Marlin founded?": "2021",
    "In which city is Driftwood hosted?": "Helsinki",
    "Which language is Lighthouse written in?": "Rust",
}


@pytest.fixture
def transformers_serve():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    command = [
        program,
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    process = subprocess.Popen(command, env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"})

    def is_up():
        assert process.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/health").ok

    try:
        wait_until(is_up, 300)
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
    finally:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_the_proxy_repairs_an_answer_of_transformers_serve(proxy, transformers_serve):
    running, repaired = proxy(upstream=transformers_serve), []
    # A small model may guess right, or dodge; which question it fails depends on the CPU.
    for question, fact in FACTS.items():
        *_, last = chunks = list(
            running.chat(
                model=MODEL,
                messages=[{"role": "user", "content": question}],
                stream=True,
                temperature=0,
                max_tokens=50,
                extra_body={"quco": {"entity_threshold": 0}},  # it first answers from memory
            )
        )
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        if last.quco["repairs"] and fact in text:
            repaired.append(last.quco["sentences"][0]["status"])
    assert "supported" in repaired
