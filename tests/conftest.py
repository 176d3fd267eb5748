import gc

import pytest
from hypothesis import HealthCheck, settings

from mlir import ir

settings.register_profile(
    "keel", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("keel")


@pytest.fixture
def context():
    """An entered Context, with an unknown Location."""
    with ir.Context() as entered, ir.Location.unknown():
        yield entered


@pytest.fixture
def loose_context(context):
    """The same, accepting ops of any name."""
    context.allow_unregistered_dialects = True
    return context


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call":
        item.passed = report.passed
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    item.contexts_before = ir.Context._get_live_count()
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """Fails a test that leaves a context alive. A failed test's traceback may hold one."""
    result = yield
    if getattr(item, "passed", False):
        item.funcargs.clear()
        if ir.Context._get_live_count() > item.contexts_before:
            gc.collect()
        assert ir.Context._get_live_count() <= item.contexts_before, "a context is still alive"
    return result
