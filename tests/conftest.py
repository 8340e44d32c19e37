import os

import pytest

# PoCL compiles each kernel a second time to give its binary. Tests of the cache name a folder.
os.environ.setdefault("FOLDC_CACHE_DIR", "")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--devices", action="store_true", help="also run the tests marked devices")


def pytest_collection_modifyitems(config, items):
    for kind in ["slow", "devices"]:
        if not config.getoption(f"--{kind}"):
            config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(kind)])
            items[:] = [item for item in items if not item.get_closest_marker(kind)]


def failed_if_skipped_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"in CI no test may be skipped: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped_in_ci((yield))
