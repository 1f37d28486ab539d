"""The stand-ins, for a test that is to hold for each provider."""

from tests.vendors import compatible
from tests.vendors.anthropic import Anthropic
from tests.vendors.gemini import Gemini
from tests.vendors.ollama import Ollama
from tests.vendors.openai import OpenAI, OpenAIResponses

HOSTED = (
    *(Gemini, OpenAI, OpenAIResponses, Anthropic, compatible.OpenRouter),
    *(compatible.DeepSeek, compatible.Groq, compatible.Mistral, compatible.XAI),
)
OWN = (compatible.VLLM, compatible.LlamaServer, compatible.LMStudio, compatible.HuggingFace, Ollama)
EVERY = (*HOSTED, *OWN)
