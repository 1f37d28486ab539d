"""Serves each panel as a model, in OpenAI's chat format."""
