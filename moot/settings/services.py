"""The variables of each outside service. `.env` gives these and moot's own, and no others."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Service:
    keys: tuple[str, ...] = ()
    """Other names for one key."""
    addresses: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    """Whatever else its library reads from the environment."""
    exported: bool = True
    """Whether its library looks for the key and address in the environment too."""

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.keys, *self.addresses, *self.options)


def _usual(prefix: str, *options: str, exported: bool = True) -> Service:
    addresses = (f"{prefix}_BASE_URL", f"{prefix}_API_BASE")
    return Service((f"{prefix}_API_KEY",), addresses, options, exported)


def _langsmith(*names: str) -> tuple[str, ...]:
    return tuple(f"{prefix}_{name}" for prefix in ("LANGSMITH", "LANGCHAIN") for name in names)


GOOGLE = Service(
    ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"),
    (
        "GOOGLE_GENAI_USE_VERTEXAI",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ),
    exported=False,
)
HUGGING_FACE = Service(("HF_TOKEN", "HUGGINGFACEHUB_API_TOKEN"), ("HF_ENDPOINT",), ("HF_HOME",))
TRACING = Service(
    _langsmith("API_KEY"),
    _langsmith("ENDPOINT"),
    _langsmith("TRACING", "TRACING_V2", "PROJECT", "WORKSPACE_ID", "HIDE_INPUTS", "HIDE_OUTPUTS"),
)
_AWS = Service(
    ("AWS_BEARER_TOKEN_BEDROCK",),
    ("AWS_ENDPOINT_URL",),
    ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),
)

PROVIDERS: dict[str, tuple[Service, ...]] = {
    "google_genai": (GOOGLE,),
    "openai": (_usual("OPENAI", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", exported=False),),
    "anthropic": (_usual("ANTHROPIC", exported=False),),
    "openrouter": (_usual("OPENROUTER", exported=False),),
    "deepseek": (_usual("DEEPSEEK", exported=False),),
    "groq": (_usual("GROQ", exported=False),),
    "mistral": (_usual("MISTRAL", exported=False),),
    "xai": (_usual("XAI", exported=False),),
    "ollama": (Service(("OLLAMA_API_KEY",), ("OLLAMA_HOST",), exported=False),),
    "huggingface": (HUGGING_FACE,),
    "local": (HUGGING_FACE,),
    "azure_openai": (
        Service(
            ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
            ("AZURE_OPENAI_ENDPOINT",),
            ("OPENAI_API_VERSION",),
        ),
    ),
    "azure_ai": (Service(("AZURE_AI_CREDENTIAL",), ("AZURE_AI_ENDPOINT",)),),
    "bedrock": (
        _AWS,
        *(
            Service((key,), _AWS.addresses)
            for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        ),
    ),
    "baseten": (_usual("BASETEN"),),
    "cohere": (Service(("COHERE_API_KEY", "CO_API_KEY"), ("CO_API_URL",)),),
    "fireworks": (_usual("FIREWORKS"),),
    "ibm": (Service(("WATSONX_API_KEY", "WATSONX_APIKEY", "WATSONX_TOKEN"), ("WATSONX_URL",)),),
    "meta": (_usual("MODEL"),),
    "nvidia": (_usual("NVIDIA"),),
    "perplexity": (Service(("PPLX_API_KEY", "PERPLEXITY_API_KEY")),),
    "together": (_usual("TOGETHER"),),
    "upstage": (_usual("UPSTAGE"),),
    "a2a": (),
}
"""By the prefix of a model's id."""

MODEL_SERVICES = tuple(dict.fromkeys(it for services in PROVIDERS.values() for it in services))
SERVICES = (*MODEL_SERVICES, TRACING)

# How the ids that LangChain takes with no prefix begin, and prefixes that share their variables.
_OTHER_NAMES = {
    "google_genai": ("gemini-", "gemma-", "google_"),
    "openai": ("gpt-", "chatgpt", "o1", "o3", "o4"),
    "anthropic": ("claude",),
    "bedrock": ("bedrock_", "anthropic_bedrock:"),
    "mistral": ("mistralai:",),
}


def provider_of(model: str) -> str | None:
    """The entry of `PROVIDERS` for a model's id, if it has one."""
    if (prefix := model.partition(":")[0]) in PROVIDERS:
        return prefix
    return next((name for name, starts in _OTHER_NAMES.items() if model.startswith(starts)), None)
