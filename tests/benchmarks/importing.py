"""The memory that `digline import` takes for a large log.

    python tests/benchmarks/importing.py [MEGABYTES] [lines|document]

The log repeats a real span, with a trace id, a conversation of 4 kB and an email address of its
own for each two spans. `document` makes it one JSON object on one line.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "importing/traces/genai.jsonl"
MOST_MEGABYTES = 300
IMPORT = """
import resource, sys
from digline import cli
code = cli.execute(sys.argv[1:])
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
sys.exit(code)
"""


def write_log(path, size, as_document):
    [resource] = json.loads(SOURCE.read_text("utf-8").splitlines()[3])["resourceSpans"]
    trace_id = resource["scopeSpans"][0]["spans"][0]["traceId"]
    text = json.dumps(resource).replace("It is late.", "It left on day 3, and is late. " * 120)
    opening, between, closing = '{"resourceSpans":[', ",", "]}\n"
    with path.open("w") as file:
        file.write(opening)
        for number in range(size // len(text)):
            trace = number // 2 + 1
            if number:
                file.write(between if as_document else closing + opening)
            file.write(text.replace(trace_id, f"{trace:032x}").replace("ada@", f"user{trace}@"))
        file.write(closing)


def main(megabytes="1000", form="lines"):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "traces.json")
        write_log(log, int(megabytes) * 10**6, form == "document")
        command = [sys.executable, "-c", IMPORT, "import", log.name, "--into", "cases.jsonl"]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
        *summary, peak = done.stdout.splitlines()
        print("\n".join(summary))
        print(
            f"{log.stat().st_size / 1e6:,.0f} MB as {form}: {int(peak) / 1e6:.0f} MB of memory, "
            f"{time.perf_counter() - started:.0f} s"
        )
    return int(peak) > MOST_MEGABYTES * 10**6


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
