"""Batching, sharing and guessing must not change what a model writes."""

import json

import jsonschema
import numpy as np
import pytest

from moot.models.local.prompting import local_arguments, opens_in_prose
from moot.models.local.request import Finished
from moot.prompts.forms import Form
from moot.protocol.replies import Approval, Ballot, Critique, Draft, Rating, Revision, WriteUp
from tests.local.models import finish, load_batch, submit, text_of

SHARED = "".join(f"Fact {number} is known. " for number in range(32))
PROMPTS = [SHARED + "One?", SHARED + "Another, longer?", SHARED[:300] + "Third", "Alone", "Alone"]


@pytest.fixture(autouse=True)
def exact(home, monkeypatch, one_thread):
    monkeypatch.setenv("MOOT_LOCAL_PRECISION", "fp32")


def assert_as_transformers_would(folder, batch, rows):
    """Each reply is what the stock model predicts when it reads that call alone."""
    import torch
    from transformers import AutoModelForCausalLM

    from moot.models.local.writer import Writer

    stock = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    for row in rows:
        with torch.inference_mode():
            logits = stock(torch.tensor([row.tokens]), use_cache=False).logits[0]
        alone = Writer(batch.vocabulary, row.request, 2048)
        for prediction in logits[len(row.prompt) - 1 :]:
            if not alone.finish:
                alone.write(prediction.numpy())
        assert (row.writer.tokens, row.writer.finish) == (alone.tokens, alone.finish)


@pytest.mark.parametrize(
    ("kind", "settings", "packs"),
    [
        ("llama", {}, True),
        ("gpt2", {"template": None}, True),
        ("qwen3", {"head_dim": 32}, True),
        ("mistral", {"sliding_window": 100}, True),
        ("phi3", {}, True),
        ("gpt_neox", {}, True),
        ("gemma3_text", {"head_dim": 16, "sliding_window": 64, "num_hidden_layers": 6}, True),
        ("mixtral", {"num_local_experts": 2}, True),
        ("gemma2", {"head_dim": 16}, False),
        ("bloom", {}, False),
        ("mamba", {"state_size": 4}, False),
    ],
)
def test_architecture_writes_what_it_would_alone(tiny, kind, settings, packs):
    folder = tiny(kind, **settings)
    batch = load_batch(folder)
    rows = [submit(batch, prompt)[0] for prompt in PROMPTS]
    finish(batch)
    assert batch.memory.shares == packs
    assert_as_transformers_would(folder, batch, rows)


def test_a_prefix_is_read_once_and_serves_the_next_phase(tiny):
    batch = load_batch(folder := tiny())
    first = [submit(batch, SHARED + f"Member {n}")[0] for n in range(3)]
    finish(batch)
    second = [submit(batch, SHARED[:550] + f"Now vote, member {n}")[0] for n in range(3)]
    finish(batch)
    assert [row.cached > len(SHARED) for row in first] == [False, True, True]
    assert all(row.cached > 550 for row in second)
    assert_as_transformers_would(folder, batch, first + second)


def test_calls_that_outgrow_memory_wait_and_still_come_out_right(tiny):
    batch = load_batch(folder := tiny(eos_token_id=None))
    batch.vocabulary.silent[batch.vocabulary.ends] = True
    batch.memory.limit = 700
    rows = [submit(batch, f"Call {n}", 420, temperature=1, seed=n)[0] for n in range(3)]
    sizes, restarted = [], set()

    def watch():
        sizes.append(batch.memory.in_use())
        restarted.update(row for row in batch.waiting if row.writer.tokens)

    finish(batch, watch)
    assert restarted
    assert max(sizes) <= 700 + 2 * 64
    assert_as_transformers_would(folder, batch, rows)


def test_a_cancelled_call_leaves_at_the_next_step_and_its_prefix_still_serves(tiny):
    batch = load_batch(folder := tiny())
    leader, events = submit(batch, SHARED + "Leader", 500)
    follower, _ = submit(batch, SHARED + "Follower")
    finish(batch, lambda: setattr(leader.request, "cancelled", follower in batch.active))
    assert len(leader.writer.tokens) <= 2
    assert not any(isinstance(event, Finished) for event in events)
    assert_as_transformers_would(folder, batch, [follower])


def test_a_failed_step_fails_its_calls_but_not_later_ones(tiny):
    batch = load_batch(folder := tiny())
    hook = batch.weights.model.model.layers[1].register_forward_pre_hook(lambda *_: 1 / 0)
    _, events = submit(batch, SHARED)
    finish(batch)
    hook.remove()
    row, _ = submit(batch, SHARED)
    finish(batch)
    assert isinstance(events[-1], ZeroDivisionError)
    assert_as_transformers_would(folder, batch, [row])


@pytest.mark.parametrize("follow_up", [None, "Sum up."])
def test_even_a_random_model_fills_every_form(tiny, follow_up):
    batch = load_batch(tiny())
    labels = ["A", "AB", 'say "no"', "Größe"]
    forms = [
        Form(Draft, {"position": labels}),
        Form(Revision, {"adopt": labels}),
        Form(Ballot, {"ranking": labels}),
        Form(Rating),
        Form(Critique, {"ranking": labels}),
        Form(WriteUp, labels=labels),
        Form(Approval),
    ]
    words = {name: (1, 2) for form in forms for name in local_arguments(form)["words"]}
    calls = [
        submit(
            batch,
            "Go",
            1900,
            local_arguments(form)["schema"],
            words,
            1,
            opens_in_prose(form) and follow_up,
        )
        for form in forms
    ]
    # Left to itself, a random model would never end a string.
    batch.weights.model.lm_head.register_forward_hook(
        lambda _, __, logits: logits + 2 * logits.new_tensor(batch.vocabulary.closers)
    )
    finish(batch)
    replies = [json.loads(text_of(events)) for _, events in calls]
    for form, reply in zip(forms, replies, strict=True):
        jsonschema.validate(reply, local_arguments(form)["schema"])
        assert list(reply) == list(local_arguments(form)["schema"]["properties"])
    assert sorted(replies[2]["ranking"]) == sorted(labels)
    assert list(replies[5])[-1] == "points" and replies[5]["points"][0]["sources"] == labels


def test_prose_reaches_the_caller_as_written_and_the_form_is_shown_only_after_it(tiny):
    batch, prose = load_batch(tiny()), 'Say "hi",\n\tor C:\\new: 7 € {}'
    row, events = submit(batch, "Go", 500, Form(Rating).schema, follow_up="Sum <|end|> up.")
    vocabulary, writer = batch.vocabulary, row.writer
    for token in [*vocabulary.guide.tokenize_str(prose), *vocabulary.ends]:
        writer.write(np.where(np.arange(vocabulary.size) == token, 50, 0).astype(np.float32))
    finish(batch)
    assert json.loads(text_of(events))["explanation"] == prose
    seen = batch.checkpoint.tokenizer.decode(writer.tokens)
    turn = "<|end|><|start|>user\nSum <|end|> up.<|end|><|start|>assistant\n"
    assert seen.startswith(f'{prose}{turn}{{ "rating')
    assert writer.tokens.count(vocabulary.ends[0]) == 2


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@pytest.mark.parametrize("precision", ["int8", "bf16", "fp16"])
def test_packed_weights_predict_as_full_precision_does(tiny, monkeypatch, kind, precision):
    import torch

    from moot.models.local.cpu import precisions
    from moot.models.local.memory import Context
    from moot.models.local.runners import StepInput

    if precision not in precisions():
        pytest.skip(f"This CPU has no {precision} kernels.")
    folder, logits = tiny(kind), []
    for name in ("fp32", precision):
        monkeypatch.setenv("MOOT_LOCAL_PRECISION", name)
        batch, context = load_batch(folder), Context()
        context.extend(list(range(100)))
        with torch.inference_mode():
            logits += batch.run([StepInput(context, 100, 100)])
        assert batch.weights.precision == name
    assert 0 < (logits[0] - logits[1]).norm() < 0.05 * logits[0].norm()


def test_a_model_in_half_precision_throughout_is_packed_as_on_a_gpu(tiny, monkeypatch):
    import torch

    monkeypatch.delenv("MOOT_LOCAL_PRECISION")
    half = torch.device("cpu"), torch.bfloat16
    monkeypatch.setattr("moot.models.local.weights._gpu", lambda: half)
    batch = load_batch(tiny())
    _, events = submit(batch, "Hi")
    finish(batch)
    assert (batch.weights.precision, batch.memory.shares) == ("bfloat16", True)
    assert isinstance(events[-1], Finished)


@pytest.mark.parametrize("kind", ["llama", "gpt2", "gpt_neox", "bloom"])
def test_a_gpu_predicts_as_the_cpu_does(tiny, monkeypatch, kind):
    import torch

    from moot.models.local.memory import Context
    from moot.models.local.runners import StepInput

    if not torch.cuda.is_available():
        pytest.skip("There is no CUDA device.")
    exact = load_batch(folder := tiny(kind))
    monkeypatch.delenv("MOOT_LOCAL_PRECISION")
    batch, logits = load_batch(folder), []
    assert (batch.weights.device.type, batch.memory.shares) == ("cuda", exact.memory.shares)
    for each in (exact, batch):
        context = Context()
        with torch.inference_mode():
            for tokens in (list(range(250)) * 3, [7]):
                context.extend(tokens)
                logits += each.run([StepInput(context, len(tokens), 1)])
    expected, found = torch.cat(logits[:2]), torch.cat(logits[2:])
    assert (expected - found).norm() < 0.05 * expected.norm()
    calls = [submit(batch, prompt) for prompt in PROMPTS]
    finish(batch)
    assert all(isinstance(events[-1], Finished) for _, events in calls)
