"""A model's files, configuration and tokenizer: all that is known without loading its weights."""

import contextlib
import importlib
import importlib.util
import json
import os
import re
import threading
import uuid
import warnings
from collections.abc import Iterator
from logging import ERROR
from pathlib import Path
from typing import Any

from moot.errors import InputError, MootError, SetupError, missing_extra
from moot.forking import in_child

# Stands between pieces of text that are tokenized apart. No message can know it.
_CUT = uuid.uuid4().hex
_lock = threading.Lock()
_checkpoints: dict[str, "Checkpoint"] = {}


def checkpoint(model_id: str) -> "Checkpoint":
    if model_id not in _checkpoints:
        with _lock:
            if model_id not in _checkpoints:
                _import_libraries()
                with loading(model_id):
                    _checkpoints[model_id] = Checkpoint(model_id)
    return _checkpoints[model_id]


def _unlock() -> None:
    global _lock
    _lock = threading.Lock()


in_child(_unlock)


class Checkpoint:
    def __init__(self, model_id: str) -> None:
        from transformers import AutoConfig, AutoTokenizer

        self.model_id = model_id
        folder = Path(model_id).expanduser()
        self._folder = folder.resolve() if folder.is_dir() else None
        if self._folder is None and model_id.startswith((".", "~", os.sep)):
            raise FileNotFoundError("there is no such folder")
        if self._folder and not (folder / "config.json").is_file():
            raise FileNotFoundError("the folder has no config.json")
        self.source = str(self._folder or model_id)
        self.config = self._read(AutoConfig)
        self.tokenizer = self._read(AutoTokenizer)
        self._encoder = self.tokenizer.backend_tokenizer
        self._encoder.no_truncation()
        self._encoder.no_padding()
        marks = [re.escape(mark) for mark in self.tokenizer.get_added_vocab() if mark.strip()]
        self._marks = re.compile(f"(?={'|'.join(marks) or '(?!)'}).", re.DOTALL)
        self.context_window = _context_window(self.config.get_text_config())

    def count_tokens(self, text: str) -> int:
        return len(self._encode(self._plain(text)))

    def chat_tokens(self, messages: list[dict[str, str]]) -> list[int]:
        """The tokens of a chat, up to where the reply starts."""
        plain = [{**turn, "content": self._plain(turn["content"])} for turn in messages]
        return self._encode(self._render(plain))

    def next_turn(self, text: str) -> list[int]:
        """The tokens that end a reply, say `text` to the model, and start its next reply."""
        said = [("user", "."), ("assistant", _CUT), ("user", self._plain(text))]
        chat = self._render([{"role": role, "content": content} for role, content in said])
        return self._encode(chat.partition(_CUT)[2])

    def prompt(self, messages: list[dict[str, str]]) -> list[int]:
        """A chat's tokens, if they leave room for a reply."""
        tokens = self.chat_tokens(messages)
        if len(tokens) >= self.context_window:
            raise InputError(
                f"The prompt has {len(tokens):,} tokens, but {self.model_id} reads"
                f" {self.context_window:,} at most, reply included."
                " Shorten it or choose a model with a longer context."
            )
        return tokens

    def weights_folder(self) -> Path:
        """Where the weights are, once any that are missing have been downloaded."""
        if self._folder:
            return self._folder
        self._fetch("generation_config.json")
        if single := self._fetch("model.safetensors"):
            return single.parent
        index = self._fetch("model.safetensors.index.json")
        if index is None:
            raise FileNotFoundError("no safetensors weights could be downloaded")
        for shard in sorted(set(json.loads(index.read_bytes())["weight_map"].values())):
            self._fetch(shard)
        return index.parent

    def _fetch(self, name: str) -> Path | None:
        # One file at a time: the hub's own pool of download threads would hold up Ctrl-C.
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError

        cached = try_to_load_from_cache(self.model_id, name)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None
        try:
            revision = getattr(self.config, "_commit_hash", None)
            return Path(hf_hub_download(self.model_id, name, revision=revision))
        except EntryNotFoundError:
            return None

    def _read(self, loader: Any) -> Any:
        """Once the weights are downloaded, the network is not asked again."""
        from huggingface_hub import try_to_load_from_cache

        def has(name: str) -> bool:
            return isinstance(try_to_load_from_cache(self.model_id, name), str)

        complete = self._folder is not None or (
            has("tokenizer_config.json")
            and (has("model.safetensors") or has("model.safetensors.index.json"))
        )
        return loader.from_pretrained(
            self.source, local_files_only=complete, trust_remote_code=False
        )

    def _plain(self, text: str) -> str:
        """Cut each special token in two, so that it is read as the characters it is made of."""
        return self._marks.sub(rf"\g<0>{_CUT}", text.encode(errors="replace").decode())

    def _encode(self, text: str) -> list[int]:
        pieces = (self._encoder.encode(part, add_special_tokens=False) for part in text.split(_CUT))
        return [token for piece in pieces for token in piece.ids]

    def _render(self, messages: list[dict[str, str]]) -> str:
        from jinja2 import TemplateError

        if not self.tokenizer.chat_template:
            turns = "".join(f"{turn['role'].title()}: {turn['content']}\n\n" for turn in messages)
            return f"{self.tokenizer.bos_token or ''}{turns}Assistant:"
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            )
        except TemplateError as error:
            if len(messages) < 2 or messages[0]["role"] != "system":
                raise InputError(f"{self.model_id} can't read this chat: {error}") from None
        # Some templates have no system role.
        system, first, *rest = messages
        merged = {**first, "content": f"{system['content']}\n\n{first['content']}"}
        return self._render([merged, *rest])


@contextlib.contextmanager
def loading(model_id: str) -> Iterator[None]:
    """Keep the libraries quiet, except for downloads, and say what to do if they fail."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MootError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise SetupError(
            f"Can't load the local model {model_id!r}: {cause}. Give the hub id of a causal"
            " language model (the first use needs the network, and a gated one needs HF_TOKEN)"
            " or a folder with its config, tokenizer and weights."
        ) from error
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


def _context_window(config: Any) -> int:
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        # Past this length such a model switches encodings, which would spoil what it has read.
        return int(rope["original_max_position_embeddings"])
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    return next((int(size) for name in names if (size := getattr(config, name, 0))), 2048)


def _import_libraries() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "llguidance"))):
        raise SetupError(
            f"{missing_extra('A local model', 'local')} Or set GOOGLE_API_KEY and ask again."
        )
    importlib.import_module("torch")
