"""How often blame and coverage are right, and what they draw, on a simulated model.

Run it with `python -m tests.benchmarks.ablation [TRIALS]`. A case passes 95% of its samples, and
10% when it is broken. The searches are told only what a run would have measured of that.
"""

import random
import statistics
import sys

from digline.core.ablation.blame import Blame
from digline.core.ablation.coverage import BROKEN, Coverage
from digline.core.ablation.search import Subject
from digline.core.ablation.standards import pass_rate

EDITS = [f"edit{number}" for number in range(8)]


def simulate(search, rate, chance):
    """Run a search against a model that passes a probe at `rate(probe)`, and count the samples."""
    samples, passed = 0, None
    try:
        while True:
            passed = [chance.random() < rate(probe) for probe in search.send(passed)]
            samples += len(passed)
    except StopIteration:
        return samples


def measured(chance, rate, samples):
    return pass_rate([chance.random() < rate for _ in range(samples)])


def blame(chance, guilty, cases=1, intact=0.95, broken=0.1):
    """What is named when the `guilty` edits together break every case, and the samples drawn."""
    found = Blame(
        [
            Subject([f"c{n}"], EDITS, measured(chance, intact, 5), measured(chance, broken, 15))
            for n in range(cases)
        ]
    )
    samples = simulate(found.search(), lambda p: broken if guilty <= p.edits else intact, chance)
    return found, samples


def named(found):
    return {edit for culprit in found.culprits for edit in culprit.edits}


def drift(chance, guilty):
    """Forty cases of a suite that slipped from 0.97 to 0.8, which looked like 0.75 in the run."""
    found = Blame([Subject([f"c{n}" for n in range(40)], EDITS, 0.97, 0.75)])
    return found, simulate(found.search(), lambda p: 0.8 if guilty <= p.edits else 0.97, chance)


def coverage(chance):
    """The share of 30 instructions that are classed rightly, and the samples drawn."""
    instructions, cases = [f"i{n}" for n in range(30)], [f"c{n}" for n in range(100)]
    needs = dict(zip(chance.sample(cases, 20), chance.sample(instructions, 20), strict=True))
    rates = {case: measured(chance, 0.95, 5) for case in cases}
    found = Coverage([Subject([case], instructions, rates[case], BROKEN) for case in cases])
    samples = simulate(
        found.search(), lambda p: 0.1 if needs.get(p.case) in p.edits else 0.95, chance
    )
    truth = {instruction: case for case, instruction in needs.items()}
    guards = {instruction: guard.case for instruction, guard in found.guards.items()}
    return sum(guards.get(each) == truth.get(each) for each in instructions) / 30, samples


def blame_row(work, trials, size, search):
    chance, rows = random.Random(work), []
    for _ in range(trials):
        guilty = set(chance.sample(EDITS, size))
        found, samples = search(chance, guilty)
        cases = sum(len(culprit.cases) for culprit in found.culprits)
        rows.append((named(found) == guilty, bool(named(found) - guilty), samples, cases))
    right, wrong, samples, cases = map(statistics.fmean, zip(*rows, strict=True))
    print(f"| {work} | right {right:.1%}, wrong {wrong:.1%}, {cases:.1f} cases | {samples:.1f} |")
    return samples


def main(trials):
    print("| Work | Result | Samples |\n|---|---|---|")
    one = blame_row("One of 8 edits breaks a case", trials, 1, blame)
    ten = blame_row("It breaks 10 cases", trials, 1, lambda c, guilty: blame(c, guilty, 10))
    print(f"| Each further case | | {(ten - one) / 9:.1f} |")
    blame_row("Two of 8 break it only together", trials, 2, blame)
    blame_row("A drift from 0.97 to 0.8", trials, 1, drift)

    def flaky(chance, guilty):
        found = Blame([Subject(["c"], EDITS, 0.59, 0.02)])
        return found, simulate(found.search(), lambda p: 0.02 if guilty <= p.edits else 0.3, chance)

    blame_row("A case that was 3/5 by luck goes from 0.3 to 0.02", trials, 1, flaky)
    blame_row("The model broke it", trials, 0, blame)

    def coin(chance, guilty):
        found = Blame([Subject(["c"], EDITS, 0.95, 0.1)])
        return found, simulate(found.search(), lambda probe: 0.5, chance)

    blame_row("It passes at random, whatever the edits", trials, 0, coin)
    chance = random.Random("coverage")
    right, samples = zip(*(coverage(chance) for _ in range(trials)), strict=True)
    result = f"{statistics.fmean(right):.1%} classed rightly, at most {max(samples)} samples"
    print(f"| 100 cases, 30 instructions | {result} | {statistics.fmean(samples):.0f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
