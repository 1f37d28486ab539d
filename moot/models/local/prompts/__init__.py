"""The wording of prompts for small models, where it differs from moot/prompts."""
