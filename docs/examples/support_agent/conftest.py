import os
import threading
from http.server import ThreadingHTTPServer

import openai
import pytest
from stand_in import Model


@pytest.fixture(scope="session")
def client():
    """To use a real model, return openai.OpenAI() instead."""
    port = int(os.environ.get("STAND_IN_PORT", 0))  # replay needs the same one in each run
    with ThreadingHTTPServer(("127.0.0.1", port), Model) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with openai.OpenAI(
            base_url=f"http://127.0.0.1:{server.server_port}/v1",
            api_key="none",
            http_client=openai.DefaultHttpxClient(trust_env=False),  # no proxy
        ) as client:
            yield client
        server.shutdown()
