"""The local engine beside its peers: python -m benchmarks.local [PART ...]

Each measurement has a process of its own, so that its peak of memory is its own.
"""

import argparse
import asyncio
import importlib.util
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import convert_to_openai_messages

import moot
from benchmarks import llama, machine, print_table, skip
from moot.models.local import DEFAULT_MODEL, LocalChatModel
from moot.models.local.checkpoint import checkpoint

PARTS = ("phase", "run", "stock-run", "agreement")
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


def moot_phase(model_id: str) -> Figures:
    model = LocalChatModel(model_id=model_id, temperature=0)
    started = time.perf_counter()
    model.invoke("Hello", max_tokens=2)
    loaded = time.perf_counter() - started

    async def phase(city: str) -> Figures:
        started = time.perf_counter()
        calls = [model.ainvoke(chat, max_tokens=PHASE_TOKENS) for chat in phase_chats(city)]
        usage = [reply.usage_metadata for reply in await asyncio.gather(*calls)]
        seconds = time.perf_counter() - started
        return {"seconds": seconds, "tokens": sum(it["output_tokens"] for it in usage if it)}

    return median([asyncio.run(phase(city)) for city in CITIES]) | {"load": loaded}


def median(phases: list[Figures]) -> Figures:
    return sorted(phases, key=lambda it: it["seconds"])[len(phases) // 2]


def llama_phase() -> Figures:
    return median(llama.timed([[(it, PHASE_TOKENS) for it in phase_chats(c)] for c in CITIES]))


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
    started = time.perf_counter()
    LocalChatModel(model_id=model_id).invoke("Hello", max_tokens=2)
    loaded = time.perf_counter()
    recorder = Recorder()
    model = LocalChatModel(model_id=model_id, callbacks=[recorder])
    with tempfile.TemporaryDirectory() as home:
        os.environ["MOOT_HOME"] = home
        result = moot.ask(QUESTION, model=model)
    seconds = time.perf_counter() - loaded
    if result.error or result.absent:
        raise RuntimeError(f"The run was not complete: {result.error or result.absent}")
    calls = [it | {"tokens": model.count_tokens(it["reply"])} for it in recorder.calls.values()]
    tokens = sum(call["tokens"] for call in calls)
    return {"seconds": seconds, "tokens": tokens, "load": loaded - started, "calls": calls}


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
            context = Context()
            context.extend(files.prompt(call["chat"]) + reply)
            if exact:
                logits = model(torch.tensor([context.tokens]), logits_to_keep=len(reply)).logits[0]
            else:
                [logits] = run([StepInput(context, len(context.tokens), len(reply))])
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--keep", type=Path, help="a file that holds the run between commands")
    options = parser.parse_args()
    parts, model_id = set(options.parts or PARTS), options.model
    if unknown := parts - set(PARTS):
        parser.error(f"no such part: {min(unknown)}")
    if not all(map(importlib.util.find_spec, ("torch", "langchain_huggingface"))):
        skip("it needs two extras: pip install '.[local,huggingface]'")

    if not llama.COMMAND:
        print("To compare with llama-server, set LLAMA_SERVER to the command that starts it.")
    if "phase" in parts:
        calls = [(chat, PHASE_TOKENS) for chat in phase_chats("Northport")]
        engines = {"moot": apart(moot_phase, model_id), "stock": apart(stock, model_id, calls)}
        if llama.COMMAND:
            engines["llama-server"] = apart(llama_phase)
        report(f"One phase on {model_id}", engines)
    if parts == {"phase"}:
        return
    if "run" not in parts and options.keep and options.keep.exists():
        run = json.loads(options.keep.read_text())
    else:
        run = apart(moot_run, model_id)
        if options.keep:
            options.keep.write_text(json.dumps(run))
    engines = {"moot": run}
    if "stock-run" in parts:
        # A draft has the least prompt to read per token written, so it is stock's best case.
        draft = run["calls"][0]
        engines["stock"] = apart(stock, model_id, [(draft["chat"], draft["tokens"])])
    report(f"A run of {len(run['calls'])} calls; stock replays one draft", engines)
    if "agreement" in parts:
        sample = one_per_phase(run)
        ours, exact = (apart(predictions, model_id, sample, it) for it in (False, True))
        same = [a == b for a, b in zip(ours["tokens"], exact["tokens"], strict=True)]
        row = [ours["precision"], len(same), f"{sum(same) / len(same):.1%}"]
        print_table("Next-token agreement with fp32", ["precision", "tokens", "agreement"], [row])


if __name__ == "__main__":
    main()
