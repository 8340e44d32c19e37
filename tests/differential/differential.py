"""Compares foldc with ONNX Runtime on seeded random graphs, and prints each failure shrunk."""

import argparse
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from compare import check_on_cpu, check_on_opencl
from generator import generate
from reference import NoReferenceError
from shrink import as_text, shrink
from subject import DeclinedError, FaultError, Subject, UnderOclgrind


def outcome_of(case, subject, opencl):
    """One of the outcomes that docs/differential.md lists, and the reason."""
    try:
        excuses = list((check_on_opencl if opencl else check_on_cpu)(case, subject))
    except DeclinedError as error:
        return "declined", str(error)
    except NoReferenceError as error:
        return "no reference", str(error)
    except FaultError as error:
        return "failed", str(error)
    return (excuses[0], f"comparisons excused: {len(excuses)}") if excuses else ("matched", "")


def run(seeds, subject, opencl=False, most_failures=10, verbose=False):
    """The number of cases with each outcome, and a report on each failure."""
    counts, reports = Counter(), []
    for seed in seeds:
        case = generate(seed)
        outcome, reason = outcome_of(case, subject, opencl)
        counts[outcome] += 1
        if outcome == "failed":
            print(f"seed {seed} failed: {reason}", flush=True)
            case = shrink(case, lambda small: outcome_of(small, subject, opencl)[0] == "failed")
            reports.append(f"seed {seed}: {outcome_of(case, subject, opencl)[1]}\n{as_text(case)}")
            print(reports[-1], flush=True)
        elif reason and verbose:
            print(f"seed {seed}: {outcome}: {' '.join(reason.split())}", flush=True)
        if len(reports) == most_failures:
            break
    return counts, reports


def run_share(options, job):
    deadline = time.monotonic() + options.seconds
    seeds = range(options.first + job, options.first + options.count, options.jobs)
    in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, seeds)
    target, opencl = options.target, options.opencl or options.oclgrind
    subject = UnderOclgrind(target) if options.oclgrind else Subject(options.device, target)
    with closing(subject):
        return run(in_time, subject, opencl, options.most_failures, options.verbose)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="how many graphs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--opencl", action="store_true", help="test the OpenCL plan instead")
    parser.add_argument("--oclgrind", action="store_true", help="the same, under Oclgrind")
    parser.add_argument("--device", default="opencl", help="as for `foldc run`")
    parser.add_argument("--target", help="as for `foldc run`")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--most-failures", type=int, default=10, help="a job stops after so many")
    parser.add_argument("--verbose", action="store_true", help="say why graphs are passed over")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after so long")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        counts = sum(pool.map(run_share, [options] * options.jobs, range(options.jobs)), Counter())
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
