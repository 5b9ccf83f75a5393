"""What the gateway adds and saves. `python -m tests.benchmarks.gateway [CASES]`

The model is a mock and the client is Node, each in a process of its own. It needs
`npm install --no-package-lock --prefix docs/examples/node_service`.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from digline.llm.gateway.upstreams import VARIABLES
from tests.support.model_server import ModelServer

EXAMPLE = Path(__file__).parents[2] / "docs/examples/node_service"
MODEL_SECONDS = 1.0

#: Alternates between the model and the gateway, so that both meet the same load.
CLIENT = """
import OpenAI from "openai";
const urls = { direct: process.env.MODEL_URL + "/v1", gateway: process.env.OPENAI_BASE_URL };
const clients = Object.entries(urls).map(([way, baseURL]) => [way, new OpenAI({ baseURL })]);
const ask = (client, content, stream) => client.chat.completions.create(
  { model: "gpt-4o", messages: [{ role: "user", content }], stream });
const parts = {
  call: [200, async (client, stop) => { await ask(client, "Hello"); stop(); }],
  first_piece: [200, async (client, stop) => {
    for await (const _ of await ask(client, "Hello", true)) stop();
  }],
  at_once: [3, async (client, stop) => {
    await Promise.all(Array.from({ length: 32 }, () => ask(client, "slow")));
    stop();
  }],
};
const times = {};
for (const [part, [rounds, run]] of Object.entries(parts))
  for (let round = 0; round < rounds; round++)
    for (const [way, client] of clients) {
      let took;
      const started = performance.now();
      await run(client, () => (took ??= performance.now() - started));
      ((times[part] ??= {})[way] ??= []).push(took);
    }
(await import("node:fs")).writeFileSync("times.json", JSON.stringify(times));
console.log("done");
"""
TIMING_SUITE = """
[suite]
gateway = true
replay = true
[target]
type = "command"
command = ["node", "client.js"]
[[cases]]
id = "timing"
expected = "done"
[[assertions]]
type = "contains"
"""


def run_pytest(folder, model, *arguments):
    """The seconds that it took, and the requests that the model got."""
    environment = {**os.environ, **dict.fromkeys(VARIABLES, model.url), **model.environment}
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - started, len(model.requests())


def measure_overhead(folder, model):
    (folder / "client.js").write_text(CLIENT)
    (folder / "timing.digline.toml").write_text(TIMING_SUITE)
    run_pytest(folder, model, "timing.digline.toml")
    for part, ways in json.loads((folder / "times.json").read_text()).items():
        direct, gateway = (statistics.median(ways[way]) for way in ("direct", "gateway"))
        line = f"{part}: {direct:.1f} ms direct, {gateway:.1f} ms through the gateway"
        if part == "at_once":
            print(f"{line}, {gateway / 1000 / MODEL_SECONDS:.2f} times the ideal (goal: under 1.2)")
        else:
            print(f"{line}, {gateway - direct:.1f} ms added (goal: under 5)")


def measure_replay(folder, model, cases):
    rows = [f"c{n},When is refund {n} paid?,10 days" for n in range(cases)]
    (folder / "cases.csv").write_text("\n".join(["id,question,expected", *rows]))
    suite = folder / "support.digline.toml"
    suite.write_text(suite.read_text().replace("[suite]", "[suite]\nsamples = 5"))
    for label, flags in [("promoted", ["--digline-promote"]), ("unchanged (goal: 0 calls)", [])]:
        seconds, calls = run_pytest(folder, model, suite.name, *flags)
        print(f"Node service, {cases} cases at 5 samples, {label}: {calls} calls, {seconds:.1f} s")


def main(cases=100):
    model = ModelServer()
    model.answer = lambda asked: time.sleep(MODEL_SECONDS * ("slow" in asked.text)) or "In 10 days."
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(EXAMPLE, Path(scratch, "service"))
        measure_overhead(folder, model)
        measure_replay(folder, model, cases)
    model.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
