import subprocess
import sys

LOAD_THE_CORE = """
import importlib, pkgutil, sys, transcript_rules
for module in pkgutil.walk_packages(transcript_rules.__path__, "transcript_rules."):
    importlib.import_module(module.name)
print(*sys.modules)
"""


def test_the_core_needs_nothing_of_the_job():
    run = subprocess.run([sys.executable, "-c", LOAD_THE_CORE], capture_output=True, check=True)
    loaded = set(run.stdout.decode().split())
    assert "transcript_rules.engine" in loaded
    assert loaded.isdisjoint({"repair", "click", "polars", "pyarrow", "fsspec"})
