"""Rationales worded by a real language model.

Run `python -m benchmarks.accuracy.rationales MODEL.gguf`.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from embryonode.models.downloads import default_models_dir
from embryonode.rationale.composer import Composer
from embryonode.rationale.settings import RationaleSettings
from embryonode.rationale.writing import open_writer
from embryonode.rationale.writing.slots import slot
from embryonode.rationale.writing.verifier import fault
from tests.rationale.writing.finding_sets import finding_set


def drafts(writer, composer, cases):
    """Each sentence that may be reworded, with what the model made of it."""
    seen = set()
    for analysis, specimen in cases:
        for statement in composer.statements(analysis, specimen):
            if not statement.may_be_reworded:
                continue
            started = time.monotonic()
            draft = writer.draft(statement, started + 600)
            seconds = time.monotonic() - started
            problem = fault(draft, statement, analysis) if draft else "Nothing was written."
            outcome = "replaced" if problem else "copied" if draft == statement.text else "kept"
            pattern = slot(statement.text).pattern
            yield {
                "outcome": outcome,
                "generated": draft,
                "composed": statement.text,
                "fault": problem,
                "first_seconds": None if pattern in seen else seconds,
                "method": specimen.method,
                "findings": [f.model_dump(exclude_defaults=True) for f in statement.findings],
                "passages": {p.id: f"{p.text} [{p.citation.id}]" for p in statement.passages},
            }
            seen.add(pattern)


def milliseconds(composer, cases):
    times = []
    for case in cases:
        started = time.perf_counter()
        composer.compose(*case)
        times.append((time.perf_counter() - started) * 1000)
    return f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("sentences.jsonl"), help="To be read.")
    options = parser.parse_args()
    cases = [finding_set(options.first_seed + index) for index in range(options.sets)]
    settings = RationaleSettings(model=options.model.absolute(), threads=options.threads)
    models_dir, rows = default_models_dir(), []
    with open_writer(settings, models_dir) as writer, options.out.open("w", buffering=1) as out:
        composer = Composer(models_dir, writer=writer)
        for row in drafts(writer, composer, cases):
            rows.append(row)
            print(json.dumps(row, ensure_ascii=False), file=out)
        print("A whole rationale, its patterns seen before:", milliseconds(composer, cases))
    first = [row for row in rows if row["first_seconds"] is not None]
    for name, counted in ("Sentences", rows), ("Distinct patterns", first):
        outcomes = Counter(row["outcome"] for row in counted).most_common()
        shares = ", ".join(f"{n} {outcome} ({n / len(counted):.0%})" for outcome, n in outcomes)
        print(f"{name}: {len(counted)}, of which {shares}")
    print(f"A new pattern: median {statistics.median(r['first_seconds'] for r in first):.1f} s")


if __name__ == "__main__":
    main()
