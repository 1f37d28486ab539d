import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, sys
from moot.models.local import LocalChatModel

def reply(_=None):
    return LocalChatModel(model_id=sys.argv[1], temperature=0).invoke("Hi", max_tokens=8).text

before = reply()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(reply).get(60) == before == reply()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_child_forked_after_a_call_can_call_too(tiny):
    done = subprocess.run([sys.executable, "-c", PROGRAM, tiny()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
