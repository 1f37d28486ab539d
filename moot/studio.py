"""The graphs that langgraph.json gives to LangGraph Studio."""

from moot.graph import build_graph
from moot.settings import load_env_file
from moot.workflow.graph import build_workflow

# Not through `env` in langgraph.json, which would export all of the file, unchecked.
load_env_file()

council = build_graph("council")
product = build_graph("product")
validated = build_graph("validated")
delivery = build_workflow("delivery")
