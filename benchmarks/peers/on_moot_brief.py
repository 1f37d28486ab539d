"""moot with `brief`: the winning draft is the answer."""

from functools import partial

from benchmarks.peers.contest import compete
from benchmarks.peers.on_moot import decide, load

if __name__ == "__main__":
    load()
    compete(partial(decide, brief=True))
