"""A model that runs in this process."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel

from moot.models.providers.base import Arguments, Endpoint, Provider, RequestOptions, given


class Local(Provider):
    @property
    def address_variables(self) -> Sequence[str]:
        return ()

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        from moot.models.local import LocalChatModel

        return LocalChatModel(model_id=endpoint.model_id)

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        from moot.models.local.prompting import local_arguments

        limits = {"max_tokens": options.reply_tokens, "stall_timeout": options.timeout}
        return local_arguments(options.form) | limits | given(temperature=options.temperature)

    def runnable(self, model: Any, arguments: Arguments) -> tuple[Any, Arguments]:
        others = dict(arguments)
        sampling = given(temperature=others.pop("temperature", None))
        return model.model_copy(update=sampling), others


LOCAL = Local(
    "local",
    hosting="own",
    refuses=frozenset({"reasoning_effort"}),
    assumed_window=32_768,
    steps_down=False,
    keeps_its_own_time=True,
)
