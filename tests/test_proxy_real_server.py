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
    chunks = proxy(upstream=transformers_serve).chat(
        model=MODEL,
        messages=[
            {"role": "system", "content": "Answer in one short sentence."},
            {"role": "user", "content": "In which city is Team Marlin based?"},
        ],
        stream=True,
        temperature=0,
        max_tokens=60,
        extra_body={"quco": {"entity_threshold": 0}},  # so that the first draft has no passages
    )
    *_, last = chunks = list(chunks)
    assert "Porto" in "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert last.quco["repairs"] >= 1
    assert last.quco["sentences"][0]["status"] == "supported"
