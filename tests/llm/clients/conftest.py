# pytester forgets the modules that a run imports, and the clients are wrapped once.
import aiohttp  # noqa: F401
import boto3  # noqa: F401
import requests  # noqa: F401

from tests.llm.replay.conftest import app, model  # noqa: F401
