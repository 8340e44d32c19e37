import os

import pytest

# PoCL compiles each kernel a second time to give its binary. Tests of the cache name a folder.
os.environ.setdefault("FOLDC_CACHE_DIR", "")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow: run ./dev test --slow"))
