"""How often `guidelines search` finds the right passage, and what a rationale costs.

Run `python -m benchmarks.accuracy.retrieval [GUIDELINES_DIR]`.
"""

import random
import statistics
import sys
import time
import tomllib
from pathlib import Path

from embryonode.models.downloads import default_models_dir
from tests.rationale.samples import random_analysis
from tests.report.samples import specimen_of

QUESTIONS = tomllib.loads(Path(__file__).with_name("retrieval_queries.toml").read_text("utf-8"))


def misses(guidelines, questions, count=3):
    """The questions with none of their passages among the first few."""
    return [
        question
        for question, right in questions.items()
        if not {hit.passage.id for hit in guidelines.search(question, count)} & set(right)
    ]


def timed(work, *arguments):
    """The result, and milliseconds on the clock and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return result, 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    module, *cost = timed(__import__, "embryonode.rationale.composer", None, None, ["Composer"])
    print("Import: {:.0f} ms ({:.0f} ms of CPU)".format(*cost))
    composer, *cost = timed(lambda: module.Composer(default_models_dir(), guidelines_dir=folder))
    print("Start: {:.0f} ms ({:.0f} ms of CPU)".format(*cost))
    analyses = [random_analysis(random.Random(seed)) for seed in range(300)]
    for label in ("first sight", "again"):
        runs = [timed(composer.compose, each, specimen_of()) for each in analyses]
        clock, cpu = ([run[column] for run in runs] for column in (1, 2))
        print(
            f"Compose, {label}: median {statistics.median(clock):.1f} ms, slowest {max(clock):.1f} "
            f"ms (CPU {statistics.median(cpu):.1f} and {max(cpu):.1f} ms)"
        )

    guidelines = module.Guidelines(default_models_dir(), None, print)
    for name, questions in QUESTIONS.items():
        missed, total = misses(guidelines, questions), len(questions)
        first = total - len(misses(guidelines, questions, 1))
        print(f"{name}: {total - len(missed)} of {total} in the top three, {first} first")
        for question in missed:
            print(f"  missed: {question}")


if __name__ == "__main__":
    main()
