"""The local engine beside its peers: python -m benchmarks.local [PART ...]

Each measurement has a process of its own, so that its peak of memory is its own. To add llama.cpp,
set LLAMA_SERVER, and LLAMA_SERVER_AVX2 for a build limited to AVX2, to a command such as
`llama-server -m q8.gguf -c 8192 -kvu`. `--kernels avx2` selects an older CPU's kernels, but not its
clock or memory.
"""

import argparse
import asyncio
import importlib.util
import json
import multiprocessing
import os
import platform
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import convert_to_openai_messages

import moot
from benchmarks import AVX2, llama, machine, print_table, skip
from moot.models.local import DEFAULT_MODEL, LocalChatModel
from moot.models.local.checkpoint import checkpoint

# For each choice of kernels, the variable that holds the command to start llama-server with them.
KERNELS = {"native": "LLAMA_SERVER", "avx2": "LLAMA_SERVER_AVX2"}
PARTS = ("load", "phase", "run", "stock-run", "agreement")
QUESTION = (
    "Design a sustainable urban transportation system for a city of 2 million people that halves"
    " carbon emissions and stays economically viable"
)
PHASE_TOKENS = 64
CITIES = ("Northport", "Eastfield", "Southam")  # So that no phase finds its prefix already read.
Chat = list[dict[str, str]]
Figures = dict[str, Any]


def phase_chats(city: str) -> list[Chat]:
    """Five prompts that share about 300 tokens and end with about 30 of their own."""
    facts = " ".join(
        f"District {n} has {90 + 17 * n},000 residents, and {70 - 3 * n}% of them drive to work."
        for n in range(1, 11)
    )
    return [
        [
            {"role": "system", "content": f"{city} has appointed you to a panel of experts."},
            {"role": "user", "content": f"{QUESTION}.\n\n{facts}\n\n{it.role}: {it.persona} {ask}"},
        ]
        for ask in ["Write your plan in at least 200 words."]
        for it in moot.Panel.load("council").members
    ]


def moot_load(model_id: str) -> Figures:
    """Seconds to a first reply, which include importing torch."""
    started = time.perf_counter()
    LocalChatModel(model_id=model_id).invoke("Hello", max_tokens=2)
    return {"load": time.perf_counter() - started}


def moot_phase(model_id: str) -> Figures:
    loaded = moot_load(model_id)
    model = LocalChatModel(model_id=model_id, temperature=0)

    async def phase(city: str) -> Figures:
        started = time.perf_counter()
        calls = [model.ainvoke(chat, max_tokens=PHASE_TOKENS) for chat in phase_chats(city)]
        usage = [reply.usage_metadata for reply in await asyncio.gather(*calls)]
        seconds = time.perf_counter() - started
        return {"seconds": seconds, "tokens": sum(it["output_tokens"] for it in usage if it)}

    return median([asyncio.run(phase(city)) for city in CITIES]) | loaded


def median(phases: list[Figures]) -> Figures:
    return sorted(phases, key=lambda it: it["seconds"])[len(phases) // 2]


def llama_phase(command: str) -> Figures:
    phases = [[(chat, PHASE_TOKENS) for chat in phase_chats(city)] for city in CITIES]
    return median(llama.timed(command, phases))


def stock(model_id: str, calls: list[tuple[Chat, int]]) -> Figures:
    """The calls one after another, which is all that it can do, each to the given length."""
    from langchain_huggingface import ChatHuggingFace, HuggingFacePipeline
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    started = time.perf_counter()
    model = ChatHuggingFace(llm=HuggingFacePipeline.from_model_id(model_id, "text-generation"))
    model.invoke("Hello", pipeline_kwargs={"max_new_tokens": 2})
    loaded = time.perf_counter()
    for chat, tokens in calls:
        model.invoke(chat, pipeline_kwargs={"min_new_tokens": tokens, "max_new_tokens": tokens})
    seconds = time.perf_counter() - loaded
    return {"seconds": seconds, "tokens": sum(n for _, n in calls), "load": loaded - started}


class Recorder(BaseCallbackHandler):
    def __init__(self) -> None:
        self.calls: dict[Any, Figures] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        chat, phase = convert_to_openai_messages(messages[0]), run["metadata"]["phase"]
        self.calls[run["run_id"]] = {"chat": chat, "phase": phase}

    def on_llm_end(self, response: Any, **run: Any) -> None:
        self.calls[run["run_id"]]["reply"] = response.generations[0][0].text


def moot_run(model_id: str) -> Figures:
    """The demo, through the whole product. Tokens are those of the replies as delivered."""
    loaded, started = moot_load(model_id), time.perf_counter()
    recorder = Recorder()
    model = LocalChatModel(model_id=model_id, callbacks=[recorder])
    with tempfile.TemporaryDirectory() as home:
        os.environ["MOOT_HOME"] = home
        result = moot.ask(QUESTION, model=model)
    seconds = time.perf_counter() - started
    if result.error or result.absent:
        raise RuntimeError(f"The run was not complete: {result.error or result.absent}")
    calls = [it | {"tokens": model.count_tokens(it["reply"])} for it in recorder.calls.values()]
    tokens = sum(call["tokens"] for call in calls)
    return {"seconds": seconds, "tokens": tokens, "calls": calls} | loaded


def predictions(model_id: str, calls: list[Figures], exact: bool) -> Figures:
    """The likeliest next token at each place in each reply."""
    import torch
    from transformers import AutoModelForCausalLM

    from moot.models.local.memory import Context
    from moot.models.local.runners import StepInput, choose_runner
    from moot.models.local.weights import load

    files, found = checkpoint(model_id), []
    with torch.inference_mode():
        if exact:
            model = AutoModelForCausalLM.from_pretrained(model_id, dtype=torch.float32)
        else:
            weights = load(files, files.weights_folder(), lambda: None)
            run, _ = choose_runner(weights)
        for call in calls:
            reply = files.tokenizer.encode(call["reply"], add_special_tokens=False)
            prompt, context = files.prompt(call["chat"]), Context()
            if exact:
                logits = model(torch.tensor([prompt + reply]), logits_to_keep=len(reply)).logits[0]
                found += logits.argmax(-1).tolist()
                continue
            context.extend(prompt)
            run([StepInput(context, len(prompt), 0)])
            # A few tokens at a time, since writing has other kernels than reading.
            for start in range(0, len(reply), 10):
                context.extend(piece := reply[start : start + 10])
                [logits] = run([StepInput(context, len(piece), len(piece))])
                found += logits.argmax(-1).tolist()
    return {"tokens": found, "precision": "fp32" if exact else weights.precision}


def _with_peak(measure: Callable[..., Figures], *arguments: Any) -> Figures:
    figures = measure(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return figures | {"peak": max(usage.ru_maxrss for usage in usages) * unit / 1e9}


def apart(measure: Callable[..., Figures], *arguments: Any) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, measure, *arguments).result()


def report(title: str, engines: dict[str, Figures]) -> None:
    rates = {name: it["tokens"] / it["seconds"] for name, it in engines.items()}
    header = ["engine", "seconds", "tokens out", "tokens/s", "speed", "load s", "peak GB"]
    rows = []
    for name, it in engines.items():
        speed = f"{rates[name] / rates['stock']:.1f}x" if "stock" in rates else ""
        work = f"{it['seconds']:.1f}", it["tokens"], f"{rates[name]:.1f}"
        rows.append([name, *work, speed, f"{it['load']:.0f}", f"{it['peak']:.1f}"])
    print_table(f"{title} ({machine()})", header, rows)


def one_per_phase(run: Figures) -> list[Figures]:
    calls = {call["phase"]: call for call in run["calls"] if call["phase"] != "decide"}
    return list(calls.values())


def time_loads(model_id: str, title: str) -> None:
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, HF_ASSETS_CACHE=empty):
        loads = {name: apart(moot_load, model_id) for name in ("first", "later")}
        size = sum(path.stat().st_size for path in Path(empty).rglob("*")) / 1e9
    rows = [[name, f"{it['load']:.1f}", f"{it['peak']:.1f}"] for name, it in loads.items()]
    print_table(f"Loading {title}, {size:.1f} GB kept", ["load", "seconds", "peak GB"], rows)


def time_phase(model_id: str, title: str, variable: str) -> None:
    # Stock takes its calls in turn, so one call gives its rate.
    call = phase_chats(CITIES[0])[0], PHASE_TOKENS
    engines = {"moot": apart(moot_phase, model_id), "stock": apart(stock, model_id, [call])}
    if command := os.environ.get(variable):
        engines["llama-server"] = apart(llama_phase, command)
    else:
        print(f"To compare with llama-server, set {variable} to the command that starts it.")
    report(f"One phase on {title}; stock makes one of the calls", engines)


def time_run(model_id: str, title: str, parts: set[str], keep: Path | None) -> None:
    if "run" not in parts and keep and keep.exists():
        run = json.loads(keep.read_text())
    else:
        run = apart(moot_run, model_id) | {"title": title}
        if keep:
            keep.write_text(json.dumps(run))
    engines = {"moot": run} if run["title"] == title else {}
    if "stock-run" in parts:
        # A draft has the least prompt to read per token written, so it is stock's best case.
        draft = run["calls"][0]
        engines["stock"] = apart(stock, model_id, [(draft["chat"], draft["tokens"])])
    if engines:
        report(f"A run of {len(run['calls'])} calls on {title}; stock replays one draft", engines)
    if "agreement" in parts:
        sample = one_per_phase(run)
        ours, exact = (apart(predictions, model_id, sample, it) for it in (False, True))
        same = [a == b for a, b in zip(ours["tokens"], exact["tokens"], strict=True)]
        row = [ours["precision"], len(same), f"{sum(same) / len(same):.1%}"]
        header = ["precision", "tokens", "agreement"]
        print_table(f"Next-token agreement with fp32 on {title}", header, [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--kernels", choices=KERNELS, help="both by default, on x86")
    parser.add_argument("--keep", type=Path, help="a file that holds the run between commands")
    options = parser.parse_args()
    parts, model_id = set(options.parts or PARTS), options.model
    if unknown := parts - set(PARTS):
        parser.error(f"no such part: {min(unknown)}")
    if not all(map(importlib.util.find_spec, ("torch", "langchain_huggingface"))):
        skip("it needs two extras: pip install '.[local,huggingface]'")
    usable = list(KERNELS) if platform.machine() in ("x86_64", "AMD64") else ["native"]
    if options.kernels not in (None, *usable):
        parser.error("this CPU has no AVX2.")

    for kernels in [options.kernels] if options.kernels else usable:
        title = f"{model_id} with {kernels} kernels"
        with mock.patch.dict(os.environ, AVX2 if kernels == "avx2" else {}):
            apart(moot_load, model_id)  # So that no figure includes a download or a first load.
            if "load" in parts:
                time_loads(model_id, title)
            if "phase" in parts:
                time_phase(model_id, title, KERNELS[kernels])
            if parts - {"load", "phase"}:
                time_run(model_id, title, parts, options.keep)


if __name__ == "__main__":
    main()
