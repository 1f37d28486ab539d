"""Models for the local engine's tests: one real, and tiny random ones that read bytes."""

import pytest

for package in ("torch", "transformers", "llguidance"):
    pytest.importorskip(package)

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
    "<|start|>assistant{{ '\n' }}"
)


def save_tiny(folder, kind, template=TEMPLATE, **settings):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<|end|>", "<|start|>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|end|>", chat_template=template
    )
    tokenizer.save_pretrained(folder)
    shape = {
        "vocab_size": 264,  # Larger than the tokenizer's, as is common.
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "initializer_range": 0.1,
        "bos_token_id": 257,
        "eos_token_id": 256,
        "pad_token_id": 256,
    }
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **shape | settings))
    model.save_pretrained(folder)
    return folder


def load_batch(folder):
    """The engine's batch without its thread, so that a test can take the steps."""
    import torch

    from moot.models.local.batch import Batch
    from moot.models.local.checkpoint import checkpoint
    from moot.models.local.weights import load

    files = checkpoint(folder)
    with torch.inference_mode():
        return Batch(files, load(files, files.weights_folder(), lambda: None))


def submit(
    batch, text, max_tokens=12, schema=None, words=None, temperature=0, follow_up=None, seed=0
):
    """Gives the row, and the list that its events will arrive in."""
    from moot.models.local.request import LocalRequest

    events = []
    messages = [{"role": "user", "content": text}]
    terms = temperature, max_tokens, schema, words or {}, seed, follow_up
    batch.add(LocalRequest(messages, events.append, *terms))
    return batch.waiting[-1], events


def finish(batch, each_step=lambda: None):
    import torch

    steps = 0
    with torch.inference_mode():
        while batch.busy:
            batch.step()
            each_step()
            steps += 1
    return steps


def text_of(events):
    return "".join(event for event in events if isinstance(event, str))
